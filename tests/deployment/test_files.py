"""The chart, the alerts, the Dockerfile and the compose file, as far as they can be checked with nothing running."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from cluster import CHART, render
from servers import TOOLS

ROOT = CHART.parent
APART = ("database.existingSecret=database", "bucket.url=s3://bucket/prefix")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("indexer.shard=2", "additional propert"),
        ("indexer.shards=0", "minimum"),
        ("bucket.url=s3://bucket", "go together"),
        ("tls.mutual=true", "needs tls.existingSecret"),
    ],
)
def test_wrong_values_stop_the_install(setting, message):
    with pytest.raises(AssertionError, match=message):
        render(setting)


def test_every_value_has_a_comment():
    lines = (CHART / "values.yaml").read_text().splitlines()
    values = [n for n, line in enumerate(lines) if re.match(r"( {2})?\w+: \S| {2}\w+:$", line)]
    assert len(values) > 40
    assert [lines[n] for n in values if not lines[n - 1].lstrip().startswith("#")] == []


def test_with_no_values_there_is_one_pod_and_with_a_database_five_services():
    def names(objects, kind):
        return sorted(
            each["metadata"]["name"].removeprefix("demo-framefuse-") for each in objects if each["kind"] == kind
        )

    single, apart = render(), render(*APART, "indexer.shards=2")
    assert (names(single, "StatefulSet"), names(single, "Deployment"), names(single, "Role")) == (["gateway"], [], [])
    assert names(apart, "Deployment") == ["extractor", "fuser", "gateway", "indexer-0", "indexer-1", "lens-0"]
    assert names(apart, "PodDisruptionBudget") == names(apart, "Deployment")
    assert names(apart, "HorizontalPodAutoscaler") == ["extractor", "fuser", "gateway"]
    longest = render(*APART, "indexer.shards=101", release="r" * 53)
    assert max(len(each["metadata"]["name"]) for each in longest) <= 63


def test_each_alert_fires_stays_silent_and_has_a_runbook_entry(tmp_path):
    (rules,) = (each["spec"] for each in render("monitoring.enabled=true") if each["kind"] == "PrometheusRule")
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    (tmp_path / "tests.yaml").write_text(cases := Path(__file__).with_name("alerts.yaml").read_text())
    subprocess.run(["promtool", "test", "rules", tmp_path / "tests.yaml"], check=True)
    for rule in rules["groups"][0]["rules"]:
        assert cases.count(f"alertname: {rule['alert']}\n") >= 2
        assert f"## {rule['alert']}\n" in (ROOT / "docs/runbook.md").read_text()
        assert rule["annotations"]["runbook_url"].endswith("#" + rule["alert"].lower())


def test_the_chart_the_dockerfile_and_the_compose_file_pass_lint():
    subprocess.run([TOOLS / "bin/helm", "lint", "--strict", "--kube-version", "1.34.0", CHART], check=True)
    subprocess.run([Path(sys.executable).with_name("hadolint"), ROOT / "Dockerfile"], check=True)
    (compose,) = (path for path in TOOLS.rglob("docker-compose") if path.is_file() and not path.is_symlink())
    subprocess.run(
        [compose, "--file", ROOT / "compose.yaml", "config", "--quiet"],
        env={**os.environ, "FRAMEFUSE_TOKEN": "x"},
        check=True,
    )
