"""The equation and its patterns, written the slow and obvious way."""


def matches(pattern, path, at_start=True):
    if not pattern:
        return not path
    if pattern.startswith("**"):
        rest = pattern.lstrip("*")
        if at_start and rest.startswith("/") and matches(rest[1:], path):
            return True
        return any(matches(rest, path[n:], False) for n in range(len(path) + 1))
    if pattern[0] == "*":
        return any(
            matches(pattern[1:], path[n:], False) for n in range(len(path.split("/")[0]) + 1)
        )
    fits = path[:1] not in ("", "/") if pattern[0] == "?" else path[:1] == pattern[0]
    return fits and matches(pattern[1:], path[1:], pattern[0] == "/")


def expected_tree(tag, entries, ours):
    def is_deleted(path):
        hits = [(kind, glob) for kind, glob in entries if kind != "add" and matches(glob, path)]
        kinds = {kind for kind, glob in hits if not set(glob) & set("*?")} or {
            kind for kind, _ in hits
        }
        return kinds == {"del"}

    return {path: content for path, content in tag.items() if not is_deleted(path)} | ours


def without_clashes(files):
    return {
        path: files[path]
        for path in files
        if not any(other.startswith(path + "/") for other in files)
    }


def expected_view(tag, take, rules):
    view = {}
    for source, place in (take or {"./": "./"}).items():
        source, place = source.removeprefix("./"), place.removeprefix("./")
        view |= {
            place + path[len(source) :]: x for path, x in tag.items() if path.startswith(source)
        }
    for glob, find, replace in rules:
        for path, content in view.items():
            if matches(glob, path) and "\0" not in content and type(content).__name__ != "Link":
                view[path] = type(content)(content.replace(find, replace))
    return view
