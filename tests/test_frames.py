from ata_speed.frames import with_deep_stack


def test_a_function_with_a_deep_stack_keeps_its_closure_defaults_and_result():
    step = 2

    def descend(depth):
        return descend(depth - 1) + step if depth else 0

    @with_deep_stack
    def start(depth=500):
        return descend(depth)

    assert (start(), start(3)) == (1000, 6)
