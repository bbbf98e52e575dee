import os
import sys

from mcp import Client, StdioServerParameters, stdio_client


async def test_search_and_get_with_the_official_client(folder):
    command = ["-m", "semsearch", "mcp", "--index", str(folder)]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    async with Client(stdio_client(server, errlog=sys.__stderr__)) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["search", "get"]
        [hit] = (await client.call_tool("search", {"query": "penguins", "k": 1})).structured_content["result"]
        assert (hit["heading"], hit["lines"]) == ("Birds", [1, 3])
        document = (await client.call_tool("get", {"id": hit["id"]})).structured_content
        assert (document["text"].strip(), document["next"]) == (hit["text"], None)
        failure = await client.call_tool("search", {"query": "pasta", "where": "yaer>2000"})
        assert failure.is_error
        assert 'did you mean "year"' in failure.content[0].text
