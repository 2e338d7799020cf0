"""Pull requests and issues, through the REST APIs of GitHub and of Gitea or Forgejo."""
