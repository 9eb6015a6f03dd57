import pytest

from framefuse import UsageError
from framefuse.batch.lists import read_list

SAME_LIST = {
    "plain": 'source,id,owner\na.mp4,007,"Müller, K"\nb c.mp4,,\n',
    "from a spreadsheet": "\ufeffSource;ID;owner;\r\na.mp4;007;Müller, K;\r\n;;;\r\nb c.mp4;;;\r\n",
    "with a title": "Archive of May\n\nsource\tid\towner\na.mp4\t007\tMüller, K\nb c.mp4\n",
    "typed by hand": 'source, id, owner\ra.mp4 , 007, "Müller, K"\rb c.mp4',
    "JSON Lines": '{"source": "a.mp4", "id": "007", "labels": {"owner": "Müller, K"}}\n\n{"source": "b c.mp4"}',
    "flat JSON": '\ufeff{"source": "a.mp4", "id": "007", "owner": "Müller, K"}\r\n{"source": "b c.mp4", "id": null}',
}


@pytest.mark.parametrize("kind", SAME_LIST)
def test_a_list_as_people_save_it(kind, tmp_path):
    (tmp_path / "list").write_bytes(SAME_LIST[kind].encode())
    assert [(each.source, each.id, each.labels) for each in read_list(tmp_path / "list")] == [
        (str(tmp_path / "a.mp4"), "007", {"owner": "Müller, K"}),
        (str(tmp_path / "b c.mp4"), "b c.mp4", {}),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"file,id\na.mp4,1\n", "no header has a column named 'source'"),
        (b"source,id\na.mp4,1\nb.mp4,1\n", "line 3: line 2 has the id '1' too"),
        (b"source,id\na,b.mp4,1\n", "line 2: '1' is in a column that has no name"),
        (b"source,id\n,1\n", "line 2: it has no source"),
        (b"source,id,ID\n", "two columns"),
        (b"source\n", "it lists no source"),
        ("source\nü.mp4".encode("cp1252"), "not UTF-8"),
        (b'{"source": "a.mp4"}\n{"source"\n', "line 2"),
        (b'{"source": "a.mp4", "tags": ["x"]}', "line 1: a label's value must be text"),
    ],
)
def test_a_bad_list_names_the_cause(content, message, tmp_path):
    (tmp_path / "list").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        read_list(tmp_path / "list")
