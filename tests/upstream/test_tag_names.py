from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from fork.upstream.families import Releases
from fork.upstream.tag_names import read_tag

PEP_440 = (
    r"v?[0-9]{1,3}(\.[0-9]{1,3}){1,3}([-.]?(a|b|c|rc|alpha|beta|pre|preview)\.?[0-9]{1,2})?"
    r"([-.]?post[0-9]{1,2})?([-.]?dev[0-9]{1,2})?"
)


@given(st.from_regex(PEP_440, fullmatch=True))
def test_a_version_reads_as_packaging_reads_it(tag):
    name = read_tag(tag)
    assert (name.version, name.prefix, name.letter, name.suffix) == (Version(tag), "", "", ())


@given(st.lists(st.text("019abrcv.-_+/@RT", min_size=1, max_size=12), min_size=1, max_size=8))
def test_any_names_can_be_ordered(tags):
    family = Releases().family(tags[0], tags)
    assert [name for era in family.eras() for name in era] == family.releases
    assert {name.tag for name in family.releases} <= set(tags)
