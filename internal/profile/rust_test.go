package profile

import "testing"

func TestRustSymbolsAreNamedByTheirPaths(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN3app4main17hb33021ad59bd4546E":                                        "app::main",
		"_ZN3app4main17hb33021ad59bd4546E.llvm.123":                               "app::main",
		"_ZN3app4main17hb33021ad59bd4546E.cold.0/1":                               "app::main",
		"_ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3fmt17hf7a99b3dbedbb471E": "<&T as core::fmt::Debug>::fmt",
		"_RNvNtNtCsjrHSEGnQ3l9_3std2io5stdio6__print.llvm.7":                      "std::io::stdio::_print",
		"_RINvNtCs1_3std3mem8align_ofjEB4_":                                       "std::mem::align_of",
		"_ZN5boost17has_seventeen_abcEv":                                          "boost::has_seventeen_abc",
	} {
		if got := SourceName(symbol); got != want {
			t.Errorf("SourceName(%q) = %q, want %q", symbol, got, want)
		}
	}
}
