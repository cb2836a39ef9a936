"""Chat services, reached through connections that go outwards, so that no public address is needed."""
