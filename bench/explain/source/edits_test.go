//go:build linux

package source

import (
	"fmt"
	"slices"
	"testing"
)

func TestFunctionsAreFoundWithoutABuild(t *testing.T) {
	const source = `#define BODY {
static const int table[] = {1, 2};
namespace app::io {
template <class T = std::function<void(int)>> class EXPORT(x) Reader final : public Base<T> {
public:
	Reader(int n) : size{n}, rest(n) { init(); }
	~Reader() {}
	bool operator()(int a = 0) const { return a < size; }
	int size{0};
};
enum class Mode { fast, slow };
}
extern "C" {
__attribute__((noinline)) struct node *
next(struct node *n) LOCKS(mu) { return n; }
}
auto twice = [](int x) { return 2 * x; };
std::function<int(int)> Maker::make() { return twice; }
BENCHMARK_F(Fixture, Sort)(benchmark::State& state) {}`
	want := []string{
		"app::io::Reader::Reader:6", "app::io::Reader::~Reader:7", "app::io::Reader::operator():8", "next:15",
		"Maker::make:18", "BENCHMARK_F(Fixture, Sort):19",
	}
	var got []string
	definitions, _ := findDefinitions(source)
	for _, d := range definitions {
		got = append(got, fmt.Sprint(d.name, ":", d.line))
	}
	if !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
	for end := range source {
		findDefinitions(source[:end])
	}
}

func TestEditsNameOnlyWhatDiffers(t *testing.T) {
	const before = "#define N 1\nint f(int) { return 1; }\nint f(long) { return 2; }\n" +
		"int gone() {}\nint kept() { g(); }"
	for now, want := range map[string][]string{
		"#define N 1\n// Moved.\nint kept()\n{\n\tg(); /* } */\n}\nint gone() {}\n" +
			"int f(int) { return 1; }\nint f(long) { return 2; }": nil,
		"#define N 1\nint f(int) { return 1; }\nint f(long) { return 2 / 3; }\nint fresh() {}\nint kept() { g(); }": {
			"edited f a.c:3", "added fresh a.c:4", "removed gone a.c:4 (old)",
		},
		"#define N 2" + before[len("#define N 1"):]: {"outside functions  a.c"},
	} {
		var got []string
		for _, e := range editsOf("a.c", before, now) {
			got = append(got, fmt.Sprintf("%s %s %s", e.Kind, e.Function, e.Place))
		}
		if !slices.Equal(got, want) {
			t.Errorf("the edits are %q, want %q, in:\n%s", got, want, now)
		}
	}
}
