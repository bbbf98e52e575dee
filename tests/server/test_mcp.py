import pytest
from support import write_files


async def search(client, query, **options):
    answer = await client.call_tool("search", {"query": query, **options})
    assert not answer.is_error, answer.content
    return answer.structured_content["result"]


async def test_an_index_with_the_official_client(agent, folder, served_files):
    async with agent("--index", folder) as client:
        search_tool, get_tool = (await client.list_tools()).tools
        assert (search_tool.name, get_tool.name) == ("search", "get")
        assert str(served_files) in search_tool.description
        [hit] = await search(client, "birds in the Antarctic", k=1, globs="guide.*")
        assert (hit["heading"], hit["lines"]) == ("Birds", [1, 3])
        document = (await client.call_tool("get", {"id": hit["id"]})).structured_content
        assert (document["text"].strip(), document["next"]) == (hit["text"], None)
        part = (await client.call_tool("get", {"id": "notes/zoo.py", "lines": [3, 9]})).structured_content
        assert (part["text"], part["lines"], part["total_lines"]) == ("    return len(fish)\n", [3, 3], 3)
        hits = await search(client, "volcanoes", k=2, paths="notes")
        assert [hit["heading"] for hit in hits] in (["Part 1", "Part 5"], ["Part 5", "Part 1"])
        for arguments, message in [({"where": "yaer>2000"}, 'did you mean "year"'), ({"wher": "a=1"}, "no argument")]:
            failure = await client.call_tool("search", {"query": "pasta", **arguments})
            assert failure.is_error
            assert message in failure.content[0].text


@pytest.fixture
def project(tmp_path, encoder):
    files = {".git/HEAD": "", "served/birds.md": "Penguins huddle.", "private/plan.md": "Herons hunt alone."}
    return write_files(tmp_path.resolve() / "project", files)


async def test_folders_are_current_at_each_call_and_nothing_beside_them_shows(agent, project, own_cache):
    async with agent(project / "private", **own_cache) as client:
        assert len(await search(client, "herons")) == 1
    async with agent(project / "served", **own_cache) as client:
        assert [hit["text"] for hit in await search(client, "herons")] == ["Penguins huddle."]
        (project / "served/birds.md").write_text("Storks nest on roofs.")
        assert [hit["text"] for hit in await search(client, "birds")] == ["Storks nest on roofs."]
        for tool, arguments in [
            ("get", {"id": str(project / "private/plan.md")}),
            ("get", {"id": "../private/plan.md"}),
            ("search", {"query": "herons", "paths": "../private"}),
        ]:
            assert (await client.call_tool(tool, arguments)).is_error
