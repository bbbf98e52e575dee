import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semsearch.text.definitions import defined_names, definitions
from semsearch.text.sections import sections

SOURCES = {
    "a.py": (
        '''
        QUOTES = \'"""\'  # also """
        class Session(Base):
            """Use it so:

        def example(): ...
            """
            @retry(
                times=3,
            )
            async def request(
                self,
            ):
                def inner(): ...
        # a stray comment
            class Options:
                def merge(self): ...
        if WINDOWS:
            def spawn(): ...
        ''',
        "Session Session.request Session.Options Options.merge spawn",
    ),
    "a.ts": (
        """
        /*
        function old() {}
        */
        export default abstract class Cache<K> extends Base {
          private async load<T>(key: K, { force = false } = {}): Promise<T> {
            if (force) {
            }
          }
          get size() { return 1 }
          delete(key) {
          }
          onClick = (event) => {}
        }
        export interface Options {}
        export const parse = async (text: string): Promise<Tree> => {}
        Queue.prototype.push = function (item) {}
        describe("cache", function () {
        });
        """,
        "Cache Cache.load Cache.size Cache.delete Cache.onClick Options parse Queue.push",
    ),
    "a.go": (
        """
        type Stack[T any] struct {
        }
        func (s *Stack[T]) Push(item T) {
        }
        const sample = `
        func hidden() {}
        `
        func New() {}
        """,
        "Stack Stack.Push New",
    ),
    "a.rs": (
        """
        pub(crate) struct Reader<R>(R);
        impl<'a, R: Into<Vec<u8>>> fmt::Debug for &'a Reader<R>
        where
            R: Read,
        {
            pub const unsafe fn fmt(&self) {}
        }
        mod other;
        macro_rules! tri {}
        """,
        "Reader Reader Reader.fmt tri",
    ),
    "A.java": (
        """
        public final class Store<T> implements Closeable {
            private final Map<String, T> items = new HashMap<>();
            Store(int size) {
            }
            @Override
            public static <K> Map<K, List<T>> group(K key)
                    throws IOException {
                return helper(key);
            }
            int[] sizes() { return null; }
        }
        """,
        "Store Store.Store Store.group Store.sizes",
    ),
    "A.cs": (
        """
        namespace App
        {
            internal sealed partial class Mapper
            {
        #if NET8
                public static async Task<(int, string)?> QueryAsync<T>(string sql) => null;
        #endif
                void IDisposable.Dispose()
                {
                }
            }
        }
        """,
        "Mapper Mapper.QueryAsync Mapper.IDisposable.Dispose",
    ),
    "a.cpp": (
        """
        namespace io {
        class Forward;
        template <typename T> class API Buffer : public Base {
        public:
          Buffer(int size) : size_(size) {}
          const std::vector<T>& items() const { return items_; }
        };
        Pool::~Pool() {
        }
        static struct node *Pool::take(int size)
        {
        retry:
          Lock guard(mutex);
        }
        int
        main(void)
        {
        }
        }
        """,
        "Buffer Buffer.Buffer Buffer.items Pool.~Pool Pool.take main",
    ),
    "a.kt": (
        """
        data class User(
            val id: Int,
        ) {
            override suspend fun <T> load(): T {}
        }
        fun List<String>.second() = this[1]
        """,
        "User User.load List.second",
    ),
    "a.swift": (
        """
        public extension Session {
            convenience init?(url: URL) {}
            @discardableResult class func shared() -> Session {}
        }
        """,
        "Session Session.init Session.shared",
    ),
    "a.php": (
        """
        final class Client implements ClientInterface
        {
            public static function &send(array $options): Response
            {
            }
        }
        """,
        "Client Client.send",
    ),
    "a.scala": (
        """
        case class Point(x: Int) {
          private[geo] def norm: Double = 1
        }
        """,
        "Point Point.norm",
    ),
    "a.rb": (
        """
        module Web
          class Base < Object
            def self.valid?
              page = <<~HTML
        def hidden
              HTML
            rescue Error
            end
            def <<(data) end
          end
        end
        """,
        "Web Web.Base Base.valid? Base.<<",
    ),
    "a.ex": (
        '''
        defmodule Plug.Conn do
          @doc """
              def example(conn)
          """
          def halt!(conn), do: conn
          defp merge(a, b) do
          end
        end
        ''',
        "Plug.Conn Plug.Conn.halt! Plug.Conn.merge",
    ),
    "a.lua": (
        "\nlocal function trim(s)\nend\nfunction Queue:push(x)\nend\nM.run = function() end",
        "trim Queue.push M.run",
    ),
    "a.sh": (
        "\nmask=$((1<<BITS))\nusage() {\n  cat <<EOF\nfake() {\nEOF\n}\nfunction clean-up {\n}\nusage",
        "usage clean-up",
    ),
    "a.yaml": ("\nclass Of:\n  def x():", ""),
}


def source_of(path):
    return SOURCES[path][0].replace("\n        ", "\n")


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_are_named_with_their_class(path):
    assert [definition.name for definition in definitions(source_of(path), path)] == SOURCES[path][1].split()


def test_a_passage_names_what_it_defines_and_not_what_it_calls():
    passage = "return build(x);\n}\n\npublic int size() {\n  if (empty()) {\n  throw new Error(x);"
    assert defined_names(passage, "src/A.java") == ["size"]
    assert defined_names("func (c *Context) JSON() {}", "c.go") == ["JSON"]
    assert defined_names("class of 1999", "notes.md") == []


def outline(text, path):
    return [(text[start:end].split("\n")[0], heading) for start, end, heading in sections(text, "code", path)]


def test_comments_and_decorators_go_with_their_definition_and_tiny_ones_join():
    body = "        work()\n" * 20
    text = (
        f"class Session:\n    def get(self): ...\n    def put(self): ...\n    def send(self):\n{body}"
        f"    # Sends it.\n    @retry(\n        times=3,\n    )\n    def request(self):\n{body}\n"
        + "SETTING = 1\n" * 20
        + "def last(): ...\n"
    )
    assert outline(text, "a.py") == [
        ("class Session:", "Session.get, Session.put, Session.send"),
        ("# Sends it.", "Session.request"),
        ("SETTING = 1", None),
        ("def last(): ...", "last"),
    ]


def test_a_docstring_stays_with_its_class():
    text = f'class Session:\n    """{"Holds cookies. " * 20}\n    """\n    def get(self): ...'
    assert outline(text, "a.py") == [("class Session:", "Session"), ("def get(self): ...", "Session.get")]


@pytest.mark.parametrize(
    ("path", "comment", "definition"),
    [
        ("a.js", "/**\n * Adds.\n\n * @param a\n */", "function {}() {{\n{}}}"),
        ("a.rs", "/// Adds.\n#[inline]", "fn {}() {{\n{}}}"),
        ("a.ex", '@doc """\nAdds.\n\nTwice.\n"""\n@spec add() :: t', "def {}() do\n{}end"),
        ("a.c", "/* Adds. */\n", "int {}(void)\n{{\n{}}}"),
        ("a.c", "static int", "{}(void)\n{{\n{}}}"),
    ],
)
def test_a_section_starts_at_its_documentation(path, comment, definition):
    text = "\n\n".join(f"{comment}\n" + definition.format(name, "  work();\n" * 30) for name in ("one", "two"))
    assert outline(text, path) == [(comment.split("\n")[0], name) for name in ("one", "two")]


def test_python_functions_are_those_that_its_parser_finds(data):
    def functions(node):
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                yield child.lineno
            if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
                yield from functions(child)

    files = sorted((data / "code").rglob("*.py"))
    assert files
    for file in files:
        text = file.read_text("utf-8")
        lines = [text.count("\n", 0, definition.start) + 1 for definition in definitions(text, file.name)]
        assert lines == list(functions(ast.parse(text)))


@given(st.data(), st.sampled_from(list(SOURCES)))
def test_shuffled_code_is_cut_in_order_and_whole(draws, path):
    lines = st.sampled_from([*source_of(path).split("\n"), "  " + "x" * 200, "x" * 200])
    text = draws.draw(st.sampled_from(["\n", "\r\n"])).join(draws.draw(st.lists(lines, min_size=10, max_size=40)))
    assert "".join("".join(text[start:end] for start, end, _ in sections(text, "code", path)).split()) == "".join(
        text.split()
    )


@pytest.mark.parametrize("path", ["a.py", "a.ts", "a.go", "a.rs", "a.cpp", "a.kt", "a.rb", "a.lua", "a.sh"])
def test_odd_files_take_linear_time(path):
    for unit in ["a(\n", "public ", "a<", " ", "\n", '"', "/*\n", "<<AB\n", "#\n", "a::", "class A\n", "impl a\n"]:
        text = "def f():\n" + unit * (40_000 // len(unit))
        assert sections(text, "code", path)[-1].end == len(text.rstrip())
