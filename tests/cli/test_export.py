def test_export_leaves_no_branch_or_folder_behind(world):
    repo = world.fork()
    refused = repo.refuses("export", "README.md/out", "--ref", "built", code=3)
    assert refused.rules() == ["system-error"]
    assert repo.refuses("export", "../out", "--ref", "main/x").rules() == ["branch-exists"]
    assert not (world.folder / "out").exists()
