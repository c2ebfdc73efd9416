"""The rule alone. Nothing here connects or looks a name up."""

import pytest
from botocore.loaders import create_loader

from ragjudge_core.providers import addresses
from ragjudge_core.providers.addresses import refusal

LINK_LOCAL = [
    *("169.254.0.0", "169.254.7.9", "169.254.255.255", "169.254.7.9.", "169.254.1801"),
    *("2851997449", "0xa9fe0709", "0xA9.0xFE.7.9", "0251.0376.07.011", "025177403411"),
    *("fe80::1", "[FE80::1]", "fe80::1%eth0", "fe80::1%25eth0", "febf::1"),
    *("::ffff:169.254.7.9", "::ffff:a9fe:709", "::169.254.7.9", "::ffff:0:a9fe:709"),
    *("64:ff9b::a9fe:709", "64:ff9b:1::a9fe:709", "2002:a9fe:709::1"),
    "\uff11\uff16\uff19\u3002254\u30027\u30029",
]


@pytest.mark.parametrize("host", LINK_LOCAL)
def test_link_local_is_refused_however_it_is_spelled_or_reached(host):
    assert "link-local" in refusal(host, [], [])
    assert "link-local" in refusal(host, [], ["0.0.0.0/0", "::/0"])
    assert "link-local" in refusal("llm.example", ["10.0.0.1", host], ["llm.example"])


@pytest.mark.parametrize(
    "host",
    [
        "localhost",
        "127.0.0.1",
        "::1",
        "10.0.0.1",
        "169.253.255.255",
        "169.255.0.0",
        "fec0::1",
        "a..b",
    ],
)
def test_any_other_host_is_allowed_without_a_list(host):
    assert refusal(host, [], []) == ""


@pytest.mark.parametrize(
    ("host", "resolved", "allowed"),
    [
        ("LLM.example.", ["192.0.2.1"], True),
        ("llm.example", [], True),
        ("xllm.example", [], False),
        ("llm.example.other.example", ["192.0.2.1"], False),
        ("a.b.corp.example", [], True),
        ("xcorp.example", [], False),
        ("10.1.2.3", [], True),
        ("::ffff:10.1.2.3", [], True),
        ("::1", [], True),
        ("11.1.2.3", [], False),
        ("box", ["10.1.2.3", "::1"], True),
        ("box", ["10.1.2.3", "192.0.2.1"], False),
        ("box", [], False),
    ],
)
def test_allow_list_takes_hosts_and_networks(host, resolved, allowed):
    said = refusal(host, resolved, ["llm.example", "*.corp.example", "10.0.0.0/8", "::1"])
    assert said == "" if allowed else "RAGJUDGE_ALLOWED_ENDPOINTS" in said


@pytest.mark.parametrize("entry", ["10.0.0.0/33", "https://llm.example", "llm.example:443", "*"])
def test_mistake_in_the_list_is_named_and_allows_nothing(entry):
    assert f"holds {entry}," in refusal("llm.example", [], ["llm.example", entry])


def test_region_leads_to_its_own_partitions_host():
    for partition in create_loader().load_data("endpoints")["partitions"]:
        for region in partition["regions"]:
            url = addresses.normalised("bedrock", region)
            assert url == f"https://bedrock-runtime.{region}.{partition['dnsSuffix']}"
            assert addresses.BEDROCK_HOST.fullmatch(url)
