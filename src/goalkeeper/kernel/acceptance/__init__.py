"""What a goal is judged by: checks, drafted and changed tests, and the owner's approval of them."""
