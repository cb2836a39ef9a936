"""What a goal does outside the wall: probes, actions and a capability's steps."""
