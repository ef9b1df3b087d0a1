package profile

import "testing"

func TestClonesAndPartsHaveTheirFunctionsName(t *testing.T) {
	for symbol, want := range map[string]string{
		"parse.constprop.0.isra.0": "parse", "parse.cold": "parse", "parse.llvm.123": "parse", "parse.lto_priv.0": "parse",
		"__grid_MOD_relax.constprop.0": "grid::relax",
		"memcpy@@GLIBC_2.14":           "memcpy", "_ZN3app5TableIiE4fillEi.part.0": "app::Table::fill", "_ZN12_GLOBAL__N_14anonEi": "anon",
	} {
		if got := SourceName(symbol); got != want {
			t.Errorf("%s is %q, want %q", symbol, got, want)
		}
	}
}

func TestTemplateArgumentsGoAndOperatorsStay(t *testing.T) {
	for name, want := range map[string]string{
		"vector<int, std::allocator<int> >": "vector", "operator< <int>": "operator<", "operator<<int>": "operator<", "operator<<": "operator<<",
		"operator<< <int>": "operator<<", "operator<<<int>": "operator<<", "operator<=>": "operator<=>", "operator()<int>": "operator()", "operator->": "operator->",
	} {
		if got := withoutArguments(name); got != want {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
}
