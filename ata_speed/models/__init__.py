"""Pure maths: item responses, item times and total time."""
