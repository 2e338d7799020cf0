"""A stand-in for GitHub on loopback: git over HTTP, and the REST calls that the tool makes.

Written from GitHub's API reference. Pages hold two items, so that every list is paged.
"""

import base64
import json
import os
import re
import subprocess
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "ghp_0123secret"
OURS = {"id": 1, "full_name": "us/fork"}
SECOND = {"id": 3, "full_name": "robots/fork"}
PAGE = 2


class GitHub:
    def __init__(self, serve, origin):
        self.origin, self.second, self.items, self.calls = origin, None, [], []
        self.has_issues, self.login = True, "bot"
        self.faults = []  # (method, path's end, answer, whether the call takes effect first)
        forge = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, body = forge._answer(self, data)
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(body)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_PATCH = answer

        self.site = f"http://{serve(Handler)}"
        self.api, self.url = f"{self.site}/api/v3", f"{self.site}/us/fork.git"

    @property
    def requests(self):
        return [item for item in self.items if "head" in item]

    @property
    def issues(self):
        return [item for item in self.items if "head" not in item]

    @property
    def writes(self):
        return [call for call in self.calls if not call.startswith("GET")]

    def add(self, title, body="", user=None, head=None, base="main", repo=OURS, **more):
        number = len(self.items) + 1
        item = {"number": number, "html_url": f"{self.site}/{number}", "state": "open"}
        item |= {"title": title, "body": body, "user": {"login": user or "bot", "type": "User"}}
        item["author_association"] = "NONE" if user else "MEMBER"
        if head:
            label, repo = (head, SECOND) if ":" in head else (f"us:{head}", repo)
            ref = label.partition(":")[2]
            item["head"] = {"ref": ref, "label": label, "repo": repo, "sha": "0" * 40}
            item |= {"base": {"ref": base, "repo": OURS}, "merged_at": None}
        self.items.append(item | more)
        return self.items[-1]

    def close(self, item, *, merged=False):
        self._follow_branches()
        item |= {"state": "closed", "merged_at": "2026-01-01T00:00:00Z" if merged else None}

    def _follow_branches(self):
        for item in self.requests:
            if item["state"] == "open" and item["head"]["repo"] == OURS:
                item["head"]["sha"] = self.origin.git("rev-parse", item["head"]["ref"], check=False)

    def _answer(self, request, data):
        url, given = urlsplit(request.path), request.headers.get("Authorization", "")
        if url.path.startswith(("/us/fork.git/", "/robots/fork.git/")):
            if not base64.b64decode(given[6:]).endswith(f":{TOKEN}".encode()):
                return 401, {"WWW-Authenticate": "Basic"}, b""
            call = lambda: self._git(request, url, data)  # noqa: E731
        elif not url.path.startswith("/api/v3/"):
            return 404, {}, {"message": "Not Found"}
        elif given != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        else:
            self.calls.append(f"{request.command} {url.path}")
            call = lambda: self._rest(request.command, url, json.loads(data or "{}"))  # noqa: E731
        for fault in self.faults:
            method, end, answer, takes_effect = fault
            if request.command == method and url.path.endswith(end):
                self.faults.remove(fault)
                if takes_effect:
                    call()
                return answer
        return call()

    def _git(self, request, url, data):
        owner, _, rest = url.path.partition("/fork.git")
        env = {
            "GIT_PROJECT_ROOT": str((self.origin if owner == "/us" else self.second).path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "bot",
            "PATH_INFO": rest,
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": request.command,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        said = subprocess.run(
            ["git", "http-backend"], input=data, env=os.environ | env, capture_output=True
        )
        head, _, body = said.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), headers, body

    def _rest(self, method, url, fields):
        self._follow_branches()
        if url.path == "/api/v3/user":
            declined = 403, {}, {"message": "Resource not accessible by integration"}
            return (200, {}, {"login": self.login}) if self.login else declined
        found = re.fullmatch(r"/api/v3/repos/us/fork/(pulls|issues)(?:/(\d+))?", url.path)
        if not found:
            return 404, {}, {"message": "Not Found"}
        if method == "GET":
            return self._list(found[1], url)
        if len(fields.get("body", "")) > 65_536:
            return 422, {}, {"message": "Validation Failed", "errors": [{"message": "too long"}]}
        if method == "PATCH":
            self.items[int(found[2]) - 1] |= fields
            return 200, {}, self.items[int(found[2]) - 1]
        if found[1] == "issues" and not self.has_issues:
            return 410, {}, {"message": "Issues are disabled for this repo"}
        taken = {
            x["head"]["ref"]
            for x in self.requests
            if x["state"] == "open" and x["head"]["repo"] == OURS
        }
        if fields.get("head") in taken:
            errors = [{"message": "A pull request already exists"}]
            return 422, {}, {"message": "Validation Failed", "errors": errors}
        return 201, {}, self.add(**fields)

    def _list(self, kind, url):
        query = dict(parse_qsl(url.query))
        items = [
            x for x in reversed(self.items) if query.get("state", "open") in (x["state"], "all")
        ]
        if kind == "pulls":
            items = [x for x in items if "head" in x]
            items = [x for x in items if query.get("head") in (None, x["head"]["label"])]
        else:  # GitHub lists pull requests among the issues
            items = [x | {"pull_request": {"url": "x"}} if "head" in x else x for x in items]
            items = [x for x in items if query.get("creator") in (None, x["user"]["login"])]
        page = int(query.get("page", 1))
        following = f"{self.site}{url.path}?{urlencode(query | {'page': page + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if len(items) > page * PAGE else {}
        return 200, headers, items[(page - 1) * PAGE : page * PAGE]
