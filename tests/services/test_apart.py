"""The five services as processes of their own, with shards and replicas, and what happens when they die."""

import threading
from concurrent.futures import ThreadPoolExecutor

import footage
import grpc
import pytest
import servers
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from servers import wait_for

import framefuse
from framefuse import Catalog, Verdict
from framefuse_api.v1 import clues_pb2, extractor_pb2, extractor_pb2_grpc, indexer_pb2, indexer_pb2_grpc
from framefuse_client import Client, JobState


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans, self.server = [], grpc.server(ThreadPoolExecutor(2))
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(self, self.server)
        self.url = f"http://127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def Export(self, request, context):  # noqa: N802 - gRPC names it
        self.spans += [span for each in request.resource_spans for scope in each.scope_spans for span in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()


@pytest.fixture(scope="module")
def collector():
    yield (collector := Collector())
    collector.server.stop(0)


@pytest.fixture(scope="module")
def divided(originals, shorts, postgres, s3):
    """A shared catalog of the preset that uses every service, in many segments."""
    place = f"{postgres.new_database()}?files=s3://{servers.BUCKET}/apart"
    with Catalog(place) as catalog, pytest.MonkeyPatch.context() as patch:
        catalog.create("combined")
        footage.add_as_settled(catalog, [originals / "bikes.mp4", originals / "bunny.mp4", *shorts], patch)
        footage.keep_from_compacting(catalog)
        yield catalog, place


@pytest.fixture(scope="module")
def roles(divided, site, collector):
    # A query under way must end within the drain, however busy the machine is.
    common = ("--allow-source", site.url, "--capacity", 2, "--drain-seconds", 120)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        patch.setenv("OTEL_BSP_SCHEDULE_DELAY", "200")
        roles = servers.apart(divided[1], *common, shards=(2, 1), lens=True)
    with servers.running(*roles.values()):
        yield roles


@pytest.fixture
def cluster(roles):
    """Whole and ready, whatever the test before has killed."""
    for each in sorted(roles.values(), key=lambda each: each is roles["gateway"]):
        if each.process.poll() is not None:
            each.start()
    wait_for(roles["gateway"].is_ready)
    return roles


@pytest.fixture(scope="module")
def wanted(divided, upload):
    copies = list(divided[0].detect(upload))
    assert [copy.reference for copy in copies] == ["0-bikes.mp4", "1-bunny.mp4"]
    return copies


@pytest.fixture
def client(cluster):
    with Client(cluster["gateway"].address) as client:
        yield client


class Held(footage.Pipe):
    """An upload that stops halfway until it is released."""

    def __init__(self, path):
        super().__init__(path.read_bytes())
        self.release = threading.Event()

    def read(self, size=-1):
        if self.position:
            self.release.wait(60)
        return super().read(size if self.position else self.size * 3 // 4)


def test_they_give_the_embedded_copies_under_one_trace(client, cluster, collector, upload, wanted):
    assert list(client.detect(upload)) == wanted
    assert cluster["lens"].metric("framefuse_calls_total", method="Match", code="OK") > 0
    root = wait_for(lambda: next((span for span in collector.spans if span.name.endswith("StreamDetect")), None))

    def children():
        return {span.name.rpartition("/")[2] for span in collector.spans if span.parent_span_id == root.span_id}

    wait_for(lambda: children() == {"Extract", "Search", "Match", "Fuse"})


def test_an_inner_service_can_be_called_on_its_own(cluster, originals, site):
    Request = extractor_pb2.ExtractRequest  # noqa: N806 - a class
    start = Request(start={"purpose": Request.PURPOSE_QUERY, "source": site.put("/own.mp4", originals / "bikes.mp4")})
    with grpc.insecure_channel(cluster["extractor"].address) as channel:
        responses = extractor_pb2_grpc.ExtractorServiceStub(channel).Extract(iter([start, Request(read={})]))
        assert next(responses).accepted
        assert next(responses).opened.has_pictures
        view = next(responses).stretch.moments[0].views[0]
    with grpc.insecure_channel(cluster["indexer-1-0"].address) as channel:
        search = indexer_pb2_grpc.IndexerServiceStub(channel).Search
        (shortlist,) = search(indexer_pb2.SearchRequest(views=[view])).shortlists  # As the only shard.
        assert max(shortlist.candidates, key=lambda each: each.score).reference_time == 0
        view.stems.data = b"\xff\xff\xff\x7f" + view.stems.data[4:]
        for wrong in (view, clues_pb2.Evidence()):
            with pytest.raises(grpc.RpcError, match="INVALID_ARGUMENT"):
                search(indexer_pb2.SearchRequest(views=[wrong]))


def test_past_its_capacity_a_service_refuses_at_once(client, cluster, upload, wanted):
    held = [Held(upload) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        answers = [pool.submit(list, client.detect(each)) for each in held]
        wait_for(lambda: cluster["gateway"].metric("framefuse_calls_in_flight") == 2)
        with pytest.raises(framefuse.BusyError):
            list(client.detect(upload))
        for each in held:
            each.release.set()
        assert [each.result() for each in answers] == [wanted] * 2


def test_if_a_replica_dies_in_a_query_another_answers(client, cluster, video):
    query = video(footage.scene(53, 24) + footage.real("bikes")[:100], "ts")
    replicas = [cluster["indexer-0-0"], cluster["indexer-0-1"]]
    before = [each.metric("framefuse_calls_total") for each in replicas]
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(list, client.detect(held := Held(query)))
        (used,) = wait_for(
            lambda: [r for r, n in zip(replicas, before, strict=True) if r.metric("framefuse_calls_total") > n]
        )
        used.kill()
        held.release.set()
        assert footage.spans(answer.result()) == [footage.near("0-bikes.mp4", 24, 28, 0, 4)]


def test_a_lost_shard_is_never_a_silent_no_match(client, cluster, video):
    clean = video(footage.scene(54, 3))
    cluster["indexer-1-0"].kill()
    with pytest.raises(framefuse.UnavailableError, match="shard 1 of the indexer"):
        list(client.detect(clean))
    partial = client.detect(clean, partial=True)
    assert (list(partial), partial.verdict, partial.outcome.unreachable) == ([], Verdict.INCOMPLETE, ("indexer/1",))
    wait_for(lambda: cluster["gateway"].metric("framefuse_ready_replicas", role="indexer") == 0)


def test_a_query_under_way_outlasts_sigterm(client, cluster, streamable):
    wanted = list(client.detect(streamable))
    assert wanted
    wait_for(lambda: cluster["fuser"].metric("framefuse_calls_in_flight") == 0)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(list, client.detect(held := Held(streamable)))
        wait_for(lambda: cluster["fuser"].metric("framefuse_calls_in_flight") == 1)
        cluster["fuser"].process.terminate()
        wait_for(lambda: not cluster["fuser"].is_ready())
        held.release.set()
        assert answer.result() == wanted
    assert cluster["fuser"].process.wait(60) == 0
    wait_for(lambda: not cluster["gateway"].is_ready())  # It has no fuser.
    cluster["fuser"].start()
    wait_for(cluster["gateway"].is_ready)


def test_readiness_follows_the_database(cluster, postgres):
    postgres.stop()
    wait_for(lambda: not any(each.is_ready() for each in cluster.values()))
    postgres.start()
    wait_for(lambda: all(each.is_ready() for each in cluster.values()))


def test_a_job_survives_a_killed_gateway_which_then_compacts(cluster, divided, site, upload, wanted):
    site.gates["/killed.mp4"] = gate = threading.Event()
    with Client(cluster["gateway"].address) as client:
        job = client.submit(site.put("/killed.mp4", upload))
    wait_for(lambda: "/killed.mp4" in site.asked)
    cluster["gateway"].kill()
    gate.set()
    footage.keep_from_compacting(divided[0], 0)
    cluster["gateway"].start()
    with Client(cluster["gateway"].address) as client:
        wait_for(lambda: client.job(job.id).state is JobState.SUCCEEDED)
        assert client.job(job.id).copies == wanted
    assert divided[0].statistics().segments == 1
