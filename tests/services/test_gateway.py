"""`framefuse serve` alone, through its contract, its Python client, its command line and the examples."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import footage
import grpc
import pytest
import servers
from google.rpc import error_details_pb2
from grpc_status import rpc_status
from servers import EXAMPLES, TOOLS, wait_for

import framefuse
from framefuse import Change, Verdict
from framefuse_api.v1 import gateway_pb2 as pb
from framefuse_api.v1.gateway_pb2_grpc import GatewayServiceStub
from framefuse_client import Client, JobState
from framefuse_wire.results import read_copy


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("allowed")


@pytest.fixture(scope="module")
def server(own_place, site, folder):
    allowed = ["--allow-source", f"{site.url}/open/", "--allow-source", folder]
    with servers.Framefuse("--catalog", own_place, *allowed, "--job-slots", "1") as server:
        yield server


@pytest.fixture(scope="module")
def client(server):
    with Client(server.address) as client:
        yield client


@pytest.fixture(scope="module")
def stub(server):
    with grpc.insecure_channel(server.address) as channel:
        yield GatewayServiceStub(channel)


def failure_of(method, request, **options):
    with pytest.raises(grpc.RpcError) as failure:
        method(request, **options)
    info = error_details_pb2.ErrorInfo()
    rpc_status.from_call(failure.value).details[0].Unpack(info)
    assert info.domain == "framefuse"
    return failure.value.code().name, info.reason


def test_each_way_to_send_gives_the_copies_of_the_embedded_engine(
    client, stub, site, folder, upload, expected, own_place
):
    detection = client.detect(upload)
    assert list(detection) == expected
    with framefuse.Catalog(own_place) as embedded:
        list(same := embedded.detect(upload))
    assert detection.outcome == same.outcome
    assert (detection.outcome.seconds, detection.outcome.generation > 0) == (14.28, True)
    for source in (
        {"content": upload.read_bytes()},
        {"url": site.put("/open/a.mp4", upload)},
        {"url": shutil.copy(upload, str(folder))},
    ):
        assert list(map(read_copy, stub.Detect(pb.DetectRequest(**source)).copies)) == expected


def test_copies_come_while_the_upload_is_still_being_sent(stub, video):
    data = video(footage.real("bikes")[:75] + footage.scene(51, 40), "ts").read_bytes()
    has_copy = threading.Event()

    def requests():
        yield pb.StreamDetectRequest(start={})
        yield pb.StreamDetectRequest(chunk=b"")
        yield from (pb.StreamDetectRequest(chunk=data[n : n + 9973]) for n in range(0, len(data) - 9973, 9973))
        assert has_copy.wait(60)
        yield pb.StreamDetectRequest(chunk=data[(len(data) - 1) // 9973 * 9973 :])

    responses = stub.StreamDetect(requests())
    assert next(responses).copy.reference == "bikes"
    has_copy.set()
    assert [each.outcome.verdict for each in responses] == [pb.VERDICT_MATCH]


def test_references_are_managed_as_in_the_library(client, shorts):
    added = client.add(shorts[0], collection="new", labels={"kind": "short"})
    assert (added.change, added.reference.id, added.reference.seconds) == (Change.ADDED, "0.mp4", 2)
    assert client.get("0.mp4") == added.reference
    assert list(client.references(labels={"kind": "short"})) == [added.reference]
    assert client.add(shorts[0]).change is Change.UNCHANGED
    with pytest.raises(framefuse.ConflictError):
        client.add(shorts[1], "0.mp4")
    assert [copy.reference for copy in client.detect(shorts[0], collections="new")] == ["0.mp4"]
    for change, count in ((client.disable, 0), (client.enable, 1), (client.remove, 0)):
        change("0.mp4")
        assert len(list(client.detect(shorts[0]))) == count
    with pytest.raises(framefuse.UnknownReferenceError):
        client.get("0.mp4")
    with pytest.raises(framefuse.UsageError, match="no reference is in the collection 'new'"):
        list(client.detect(shorts[0], collections=["new"]))


def test_a_repeated_request_id_changes_nothing_and_gets_the_first_answer(stub, client, shorts):
    add = pb.AddReferenceRequest(content=shorts[2].read_bytes(), id="once", request_id="1")
    delete = pb.DeleteReferencesRequest(ids=["once"], request_id="2")
    first = stub.AddReference(add)
    stub.DeleteReferences(delete)
    assert (stub.AddReference(add), stub.DeleteReferences(delete)) == (first, pb.DeleteReferencesResponse())
    assert "once" not in [each.id for each in client.references()]


def test_pages(stub):
    first = stub.ListReferences(pb.ListReferencesRequest(page_size=2))
    second = stub.ListReferences(pb.ListReferencesRequest(page_size=10**6, page_token=first.next_page_token))
    assert [[each.id for each in page.references] for page in (first, second)] == [["bikes", "bunny"], ["lecture"]]
    assert second.next_page_token == ""
    for wrong in ({"page_size": -1}, {"page_token": "mine"}):
        assert failure_of(stub.ListReferences, pb.ListReferencesRequest(**wrong)) == ("INVALID_ARGUMENT", "WRONG_USAGE")


def test_bad_input_is_an_error_with_a_reason_and_nothing_is_kept(server, stub, client, video, tmp_path):
    assert failure_of(stub.Detect, pb.DetectRequest(content=b"no video")) == ("INVALID_ARGUMENT", "NOT_A_VIDEO")
    assert failure_of(stub.Detect, pb.DetectRequest()) == ("INVALID_ARGUMENT", "WRONG_USAGE")
    cut = video(footage.real("bikes"), "mkv").read_bytes()[:-20_000]
    detection = client.detect(footage.Pipe(cut))
    assert next(detection).reference == "bikes"
    with pytest.raises(framefuse.DamagedError, match="ends early") as damage:
        next(detection)
    assert damage.value.unread_seconds > 0
    with pytest.raises(grpc.RpcError) as failure:
        stub.Detect(pb.DetectRequest(content=cut))
    rpc_status.from_call(failure.value).details[1].Unpack(rest := pb.DetectResponse())
    assert [copy.reference for copy in rest.copies] == ["bikes"]
    with pytest.raises(framefuse.InputError, match="No such file"):
        list(client.detect(tmp_path / "missing.mp4"))
    assert {path.suffix for path in (server.folder / "tmp").rglob("*") if path.is_file()} == {".db"}  # The metrics.


def test_an_upload_that_breaks_off_adds_nothing(client, video):
    class Breaking(footage.Pipe):
        def read(self, size=-1):
            if self.position:
                time.sleep(0.5)
                raise OSError("the disk failed")
            return super().read(self.size // 376 * 188)  # Up to here it is a whole, shorter video.

    with pytest.raises(framefuse.InputError, match="the disk failed"):
        client.add(Breaking(video(footage.scene(52, 4), "ts").read_bytes()), "half")
    time.sleep(1)
    assert "half" not in [each.id for each in client.references()]


def test_nothing_is_opened_outside_the_allowed_prefixes(server, stub, site, folder, upload):
    site.asked.clear()  # Other tests share it.
    closed = site.put("/closed/a.mp4", upload)
    site.redirects["/open/leads-out"] = closed
    (folder / "link.mp4").symlink_to(upload)
    climbing = [f"{site.url}/open/{step}closed/a.mp4" for step in ("../", "%2e%2e/", "..%2f", "..;/")]
    for url in (
        closed,
        f"{site.url}/opened",
        f"{site.url}/open/leads-out",
        *climbing,
        str(upload),
        str(folder / "link.mp4"),
        "-",
    ):
        assert failure_of(stub.Detect, pb.DetectRequest(url=url)) == ("PERMISSION_DENIED", "SOURCE_NOT_ALLOWED"), url
    assert failure_of(stub.CreateJob, pb.CreateJobRequest(url=closed))[0] == "PERMISSION_DENIED"
    assert all(path.startswith("/open/") and "closed" not in path for path in site.asked)


def test_logs_are_json_with_the_request_id_and_no_secret(server, stub, site):
    request = pb.DetectRequest(url=f"{site.url}/open/gone.mp4?X-Amz-Signature=hush")
    metadata = [("x-request-id", "mine-1"), ("authorization", "Bearer hush")]
    assert failure_of(stub.Detect, request, metadata=metadata) == ("FAILED_PRECONDITION", "UNREADABLE_SOURCE")
    wait_for(
        lambda: (
            {"Detect", "Extract"}
            <= {each.get("method") for each in server.logs() if each.get("request_id") == "mine-1"}
        )
    )
    assert failure_of(stub.Detect, pb.DetectRequest(url=f"{site.url}/hush/a.mp4"))[0] == "PERMISSION_DENIED"
    wait_for(lambda: f"{site.url}/... is under none" in (server.folder / "log").read_text())
    text = (server.folder / "log").read_text()
    assert "hush" not in text
    assert len(server.logs()) == len(text.splitlines())


@pytest.fixture
def stalling(streamable):
    """Makes the requests of a client that sends half of a video, and then nothing."""
    release = threading.Event()

    def requests():
        yield pb.StreamDetectRequest(start={"content": streamable.read_bytes()[: streamable.stat().st_size // 2]})
        release.wait()

    yield requests
    release.set()


def test_a_deadline_and_a_cancellation_reach_the_inner_services(server, stub, client, upload, stalling, expected):
    with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
        list(stub.StreamDetect(stalling(), timeout=0.5))
    wait_for(lambda: server.metric("framefuse_calls_in_flight") == 0, 30)
    call = stub.StreamDetect(stalling())
    wait_for(lambda: server.metric("framefuse_calls_in_flight") == 3)
    assert list(client.detect(upload)) == expected  # A slow client holds back nobody else.
    call.cancel()
    wait_for(lambda: server.metric("framefuse_calls_in_flight") == 0, 30)
    assert "a worker died" not in (server.folder / "log").read_text()


def test_an_upload_that_stalls_is_ended(place, stalling, tmp_path):
    with servers.Framefuse("--catalog", shutil.copytree(place, tmp_path / "c"), "--max-stall", "3") as server:
        with (
            grpc.insecure_channel(server.address) as channel,
            pytest.raises(grpc.RpcError, match="no progress for 3 s"),
        ):
            list(GatewayServiceStub(channel).StreamDetect(stalling()))
        assert "a worker died" not in (server.folder / "log").read_text()


def test_jobs_run_fail_wait_and_are_cancelled(client, stub, site, upload, expected):
    site.gates["/open/held.mp4"] = gate = threading.Event()
    held = client.submit(site.put("/open/held.mp4", upload))
    wait_for(lambda: "/open/held.mp4" in site.asked)
    url = site.put("/open/job.mp4", upload) + "?signature=hush"
    good, missing, waiting = (
        client.submit(url, request_id="1"),
        client.submit(f"{site.url}/open/none"),
        client.submit(url),
    )
    assert (client.job(held.id).state, good.state) == (JobState.RUNNING, JobState.QUEUED)
    assert client.submit(url, request_id="1").id == good.id
    assert [client.cancel(each.id).state for each in (held, waiting)] == [JobState.CANCELLED] * 2
    gate.set()
    wait_for(lambda: client.job(missing.id).state is JobState.FAILED)
    assert "404" in str(client.job(missing.id).error)
    done = client.cancel(good.id)
    assert (done.state, done.copies, done.outcome.verdict) == (JobState.SUCCEEDED, expected, Verdict.MATCH)
    assert done.url.endswith("signature=***")
    assert [each.state for each in client.jobs()] == ["cancelled", "succeeded", "failed", "cancelled"]
    token, listed = "", []
    while (page := stub.ListJobs(pb.ListJobsRequest(page_size=1, page_token=token))).next_page_token:
        token, listed = page.next_page_token, listed + list(page.jobs)
    assert [each.id for each in [*listed, *page.jobs]] == [held.id, good.id, missing.id, waiting.id]
    with pytest.raises(framefuse.UnknownJobError):
        client.job("0" * 48)


def test_the_command_line_prints_the_same_with_a_server(server, run, place, upload, shorts):
    remote = ("--server", server.address)
    for arguments in (("detect", upload, shorts[3], "--format", "jsonl"), ("list",)):
        assert run(*arguments, *remote).stdout == run(*arguments, "--catalog", place).stdout != ""
    assert run("add", "-", "--id", "piped", *remote, input=shorts[3].read_bytes()).stdout.startswith("added piped")
    (entry,) = json.loads(run("detect", shorts[3], "--format", "json", *remote).stdout)
    assert (entry["verdict"], entry["seconds"], entry["generation"] > 0) == ("match", 2, True)
    run("remove", "piped", env={"FRAMEFUSE_SERVER": server.address})
    (nobody,) = servers.free_ports(1)
    assert "UNAVAILABLE" in run("detect", upload, "--server", f"127.0.0.1:{nobody}", status=1).stderr


def test_metrics(server, client, upload):
    before = server.metric("framefuse_verdicts_total", verdict="match")
    list(client.detect(upload))
    assert server.metric("framefuse_verdicts_total", verdict="match") == before + 1
    for stage in ("extractor", "indexer", "fuser"):
        assert server.metric("framefuse_frame_seconds_bucket", stage=stage, le="0.04") > 0
    assert server.metric("framefuse_index_bytes", kind="indexer") > 0
    subprocess.run(["promtool", "check", "metrics"], input=server.get("/metrics").data, check=True)


def test_a_second_server_cannot_share_the_port(server, run, own_place):
    assert "cannot listen" in run("serve", "--listen", server.address, "--catalog", own_place, status=1).stderr


ANSWER = "bikes at 2.0 s\nlecture at 6.0 s\nbunny at 9.0 s\nVERDICT_MATCH\n"


def output_of(*command, env, **more):
    return subprocess.run(
        command, env={**os.environ, **env}, check=True, stdout=subprocess.PIPE, text=True, **more
    ).stdout


def test_the_node_example(server, upload):
    script, libraries = EXAMPLES / "node/detect.js", {"NODE_PATH": str(TOOLS / "node_modules")}
    assert output_of(TOOLS / "bin/node", script, server.address, upload, env=libraries) == ANSWER


def test_the_go_example(server, upload, tmp_path):
    module, protos = shutil.copytree(EXAMPLES / "go", tmp_path / "src/framefuse"), EXAMPLES.parent / "protos"
    outputs = ["--go_out=module=framefuse:.", "--go-grpc_out=module=framefuse:."]
    output_of(
        sys.executable, "-m", "grpc_tools.protoc", "-I", protos, *outputs, *protos.rglob("*.proto"), env={}, cwd=module
    )
    debian = {"GO111MODULE": "off", "GOPATH": f"{tmp_path}:/usr/share/gocode", "GOCACHE": str(TOOLS / "go-cache")}
    assert (
        output_of("/usr/bin/go", "run", ".", server.address, upload, env=debian | {"GOFLAGS": ""}, cwd=module) == ANSWER
    )


def test_the_grpcurl_example(server, upload):
    path = {"PATH": f"{TOOLS / 'bin'}:{os.environ['PATH']}"}
    answer = json.loads(output_of(Path(EXAMPLES / "grpcurl.sh"), server.address, upload, env=path))
    assert [copy["reference"] for copy in answer["copies"]] == ["bikes", "lecture", "bunny"]
