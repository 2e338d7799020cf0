def test_what_the_system_refuses_is_a_finding(repo):
    assert repo.refuses("export", "README.md/out", code=3).rules() == ["system-error"]
