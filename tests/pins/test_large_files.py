from harness import PINS


def test_a_pin_is_found_in_a_file_of_any_size(world):
    filler = f"# {'x' * 999}\n" * 2200
    pins = "torch: {spec: torch==2.1, reason: why, until: release:2.0.0}\n"
    repo = world.fork({PINS: pins, "fork/requirements.txt": f"{filler}torch==2.1\nb\n"})
    repo.fork("pins", "retire", "torch", "--unmet")
    assert repo.read("fork/requirements.txt").removeprefix(filler) == "torch\nb\n"
