from itertools import combinations

import pytest

from teamd.round.versions import compare, version_in
from teamproto.errors import Refusal

ASCENDING = [
    "1.0.0-1 1.0.0-2 1.0.0-alpha 1.0.0-alpha.1 1.0.0-alpha.beta 1.0.0-beta.2 1.0.0-beta.11 1.0.0-rc.1 1.0.0",
    "1.0.dev1 1.0a1 1.0a2.dev3 1.0a2 1.0b1 1.0rc9 1.0rc10 1.0 1.0.post1 1.0.1 1.9 v1.10.0 2024.01 1!0.1",
    "1.0.0-rc.1 1.0.0rc2 1.0.0 1.0.0-post1 1.1.0-nightly.5 1.2.0a1 1.3.0-1 1.4.0.post1 9 10",
]


@pytest.mark.parametrize("versions", ASCENDING)
def test_versions_are_ordered(versions):
    for earlier, later in combinations(versions.split(), 2):
        assert (compare(earlier, later), compare(later, earlier)) == (-1, 1), (earlier, later)


@pytest.mark.parametrize("pair", ["1.0 1.0.0", "v1.2.3 1.2.3", "1.0.0+abc 1.0.0+def", "1.0.0-rc.1 1.0.0rc1"])
def test_spellings_of_one_version_rank_the_same(pair):
    assert compare(*pair.split()) == 0


@pytest.mark.parametrize(
    "pair",
    [
        ("1.0.0-1", "1.0.0rc1"),
        ("1.0.0-rc10", "1.0.0-rc9"),
        ("1.0.0-nightly", "1.0.0a1"),
        ("latest", "1.0.0"),
        ("", ""),
        ("9" * 5000, "1"),
    ],
)
def test_a_pair_with_no_sure_order_is_refused(pair):
    with pytest.raises(Refusal) as refusal:
        compare(*pair)
    assert refusal.value.problem.code == "versions-unordered"


@pytest.mark.parametrize(
    ("output", "version"),
    [
        ("1.2.3\n", "1.2.3"),
        ("shop, version 1.2.0rc1.", "1.2.0rc1"),
        ("s3cmd v2.0.0-beta.1+build.5 (2024-01-02)", "2.0.0-beta.1+build.5"),
        ("pip 24.0 from /usr/lib/python3.12/site-packages (python 3.12)", "24.0"),
        ("go version go1.22.1 linux/amd64", "1.22.1"),
        ("jq-1.7.1", "1.7.1"),
        ("aws-cli/2.15.0 Python/3.11.6", "2.15.0"),
        ("\x1b[1m1!2.0.post1\x1b[0m", "1!2.0.post1"),
        ("/opt/3.12/x.py:1: DeprecationWarning: gone in 4.0\nshop 0.3.0", "0.3.0"),
        ("shop version 12", "12"),
        ("sh: 1: shop: not found", None),
        ("", None),
    ],
)
def test_the_version_is_found_in_what_a_tool_prints(output, version):
    assert version_in(output) == version
