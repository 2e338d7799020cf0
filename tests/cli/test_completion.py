import pytest


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("fork s", ["status", "sync"]),
        ("fork sync v", ["v1.0.0", "v2.0.0"]),
        ("fork pins retire ", ["lib"]),
    ],
)
def test_shell_completion(repo, words, expected):
    repo.fork("status")
    repo.write({"fork/pins.yaml": "lib: {spec: lib==1, reason: r, until: x}"})
    env = {
        "_FORK_COMPLETE": "bash_complete",
        "COMP_WORDS": words,
        "COMP_CWORD": str(words.count(" ")),
    }
    assert repo.spawn(env=env).out.split() == [f"plain,{word}" for word in expected]
