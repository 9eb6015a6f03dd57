"""Tokens and TLS."""

import grpc
import pytest
import servers
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from servers import wait_for

import framefuse
from framefuse_api.v1 import indexer_pb2, indexer_pb2_grpc
from framefuse_client import Client, Credentials
from framefuse_server import tokens

TOKENS = """
[admin]
secret = "admin-0123456789abcdef"
may = "manage"
[studio]
secret = "studio-0123456789abcdef"
may = "manage"
collections = ["studio", "later"]
[uploads]
secret = "uploads-0123456789abcdef"
[services]
secret = "services-0123456789abcdef"
may = "inner"
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("access"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority")
    issued = authority.issue_cert("framefuse.test", "127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(folder / "certificate")
    issued.private_key_pem.write_to_path(folder / "key")
    (folder / "tokens").write_text(TOKENS)
    return folder


@pytest.fixture(scope="module")
def cluster(own_place, files, site):
    tls = [word for name in ("certificate", "key", "authority") for word in (f"--tls-{name}", files / name)]
    settings = [*tls, "--mutual-tls", "--tls-name", "framefuse.test", "--tokens", files / "tokens"]
    roles = servers.apart(own_place, *settings, "--allow-source", site.url)
    with servers.running(*roles.values()):
        yield roles


@pytest.fixture(scope="module")
def credentials(files):
    return lambda name: Credentials(
        f"{name}-0123456789abcdef", True, *(files / each for each in ("authority", "certificate", "key"))
    )


@pytest.fixture(scope="module")
def client(cluster, credentials):
    return lambda name: Client(cluster["gateway"].address, credentials(name))


def test_a_token_may_do_only_what_it_is_for(client, upload, expected):
    assert list(client("uploads").detect(upload)) == expected
    with pytest.raises(framefuse.AuthenticationError):
        list(client("stranger").detect(upload))
    for refused in (
        client("uploads").page,
        lambda: client("uploads").pictures("bikes", [0.0]),
        lambda: client("uploads").dismiss("0" * 64, "bikes"),
        lambda: client("uploads").remove("bikes"),
        lambda: list(client("services").detect(upload)),
    ):
        with pytest.raises(framefuse.AccessError, match="lacks the right"):
            refused()


def test_a_token_sees_only_its_collections_and_its_jobs(client, shorts, upload, originals, site):
    studio = client("studio")
    with pytest.raises(framefuse.UsageError, match="no reference is in the collection"):
        list(studio.detect(upload))
    studio.add(shorts[0], collection="studio")
    assert [each.id for each in studio.references()] == ["0.mp4"]
    assert (list(studio.detect(upload)), len(list(studio.detect(shorts[0])))) == ([], 1)
    for refused in (lambda: studio.add(shorts[1]), lambda: list(studio.detect(upload, collections=["default"]))):
        with pytest.raises(framefuse.AccessError, match="'default' is not among yours"):
            refused()
    for hidden in (studio.get, studio.remove, studio.disable):
        with pytest.raises(framefuse.UnknownReferenceError):
            hidden("bikes")
    for source, replace in ((shorts[1], True), (originals / "bikes.mp4", True), (originals / "bikes.mp4", False)):
        with pytest.raises(framefuse.ConflictError):
            studio.add(source, "bikes", collection="studio", replace=replace)
    assert [(entry.actor, entry.action, entry.reference) for entry in studio.log()] == [("studio", "add", "0.mp4")]
    for hidden in (lambda: studio.pictures("bikes", [0.0]), lambda: studio.set_terms("bikes", uploaders=["me"])):
        with pytest.raises(framefuse.UnknownReferenceError):
            hidden()
    assert studio.add(upload, "upload", collection="studio").overlaps == ()
    studio.remove("upload")
    job = studio.submit(site.put("/private.mp4", upload))
    assert wait_for(lambda: studio.job(job.id).outcome).verdict is framefuse.Verdict.NO_MATCH
    assert list(client("uploads").jobs()) == []
    with pytest.raises(framefuse.UnknownJobError):
        client("uploads").cancel(job.id)


def test_an_inner_service_wants_the_inner_token_and_its_health_check_none(cluster, credentials):
    with credentials("any").connect(cluster["indexer-0-0"].address) as channel:
        search, request = indexer_pb2_grpc.IndexerServiceStub(channel).Search, indexer_pb2.SearchRequest()
        assert search(request, metadata=credentials("services").metadata).coverage.generation > 0
        for metadata, code in (((), "UNAUTHENTICATED"), (credentials("admin").metadata, "PERMISSION_DENIED")):
            with pytest.raises(grpc.RpcError, match=code):
                search(request, metadata=metadata)
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert answer.status == answer.SERVING


def test_mutual_tls_refuses_a_caller_with_no_certificate(cluster, files, run):
    token = "admin-0123456789abcdef"
    for lacking in (Credentials(token), Credentials(token, authority=files / "authority")):
        with pytest.raises(framefuse.UnavailableError):
            Client(cluster["gateway"].address, lacking).page()
    tls = [word for name in ("certificate", "key", "authority") for word in (f"--tls-{name}", files / name)]
    assert "bikes" in run("list", "--server", cluster["gateway"].address, *tls, env={"FRAMEFUSE_TOKEN": token}).stdout


def test_a_token_that_is_taken_back_stops_working_and_none_is_logged(cluster, client, files):
    def is_refused():
        try:
            list(client("uploads").jobs())
        except framefuse.AuthenticationError:
            return True

    (files / "new").write_text(TOKENS.replace("uploads-0", "uploads-1"))
    (files / "new").rename(files / "tokens")
    wait_for(is_refused)
    assert not any("0123456789abcdef" in (each.folder / "log").read_text() for each in cluster.values())
    assert "uploads" in {each.get("token") for each in cluster["gateway"].logs()}


def test_beyond_loopback_a_server_does_not_start_without_tokens(run, tmp_path):
    for role in ((), ("indexer",)):
        assert "needs --tokens" in run("serve", *role, "--listen", "0.0.0.0:0", "--catalog", tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at least one token"),
        ('[a]\nsecret = "short"', "16 or more"),
        ('[a]\nsecret = "0123456789abcdef"\ncollection = ["x"]', "and no other"),
        ('[a]\nsecret = "0123456789abcdef"\ncollections = []', "one or more names"),
        ('[a]\nsecret = "0123456789abcdef"\nmay = "all"', "may is one of"),
        ('[a]\nsecret = "0123456789abcdef"\n[b]\nsecret = "0123456789abcdef"', "same secret"),
        ("[a]\nsecret = 0123456789abcdef", "line 2"),
    ],
)
def test_a_wrong_tokens_file_is_refused(text, message, tmp_path):
    (tmp_path / "tokens").write_text(text)
    with pytest.raises(framefuse.UsageError, match=message):
        tokens.read(tmp_path / "tokens")
