from burstflow import compiling


def test_the_locked_jax_knows_the_option_that_keeps_memory_steady():
    assert compiling.known_options()


def test_a_jax_that_lacks_the_option_still_compiles(monkeypatch):
    monkeypatch.setattr(compiling, "_WITHOUT_YNNPACK", {"xla_cpu_no_such_option": ""})
    assert compiling.jit_long_run(lambda value: 2 * value)(3) == 6
