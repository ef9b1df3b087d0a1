# LTO gives large applications 5 to 15%
#
# Published: said of Firefox, Chrome and MySQL.
#
# Here: two real programs whose source Debian installs, the Duktape JavaScript engine (`duktape-dev`) and the stb image
# codecs (`libstb-dev`), under drivers of ours. They are far smaller than those three. Duktape ships as one C file, and
# each stb library as one header, so the compiler already sees across most of their calls without LTO. The verdict is
# about these two, and says little about a browser.
compilers: [gcc, clang]
flags: {O2: -O2, lto: -O2 +lto}
workloads:
  duktape:
    dir: ../programs/duktape
    sources: ["*.c"]
    cflags: -I/usr/share/duktape
    libs: -lm
    run: $BIN ledger.js 3000 1
    train: $BIN ledger.js 1500 2
  stb:
    dir: ../programs/stb
    sources: ["*.c"]
    libs: -lm
    run: $BIN 640 1
    train: $BIN 448 2
measure: {budget: 20s}
claims:
  - {says: LTO gives 5 to 15% with gcc, of: lto, vs: O2, speedup: 5%..15%, compiler: gcc}
  - {says: LTO gives 5 to 15% with clang, of: lto, vs: O2, speedup: 5%..15%, compiler: clang}
