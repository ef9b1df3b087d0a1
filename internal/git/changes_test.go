package git

import (
	"strings"
	"testing"
)

func (s site) wantChanged(r *Repo, from, to, want string) {
	s.Helper()
	s.leavesAlone(r, func() {
		paths, err := r.Changed(s.Context(), from, to)
		got := strings.ReplaceAll(strings.Join(paths, " "), r.Root+"/", "")
		if err != nil || got != want {
			s.Errorf("from %q to %q: %q, %v; want %q", from, to, got, err, want)
		}
	})
}

func TestChangedGoesByContent(t *testing.T) {
	s := newSite(t)
	s.sh(`git init -q app; cd app
		printf '*.bin filter=lfs\n*.bat eol=crlf\n' >.gitattributes
		for name in touched edited gone mode hidden restored touched.bin edited.bin 'odd "\
name'; do echo one >"$name"; done
		printf 'one\r\n' >touched.bat; : >empty.bin; ln -s touched link; ln -s touched turned
		save 2>/dev/null
		touch -h -d 2001-01-01 *`)
	r := s.open("app")
	s.wantChanged(r, "HEAD", "", "")
	if _, dirty := Head(t.Context(), r.Root); dirty {
		t.Error("touched files count as edits")
	}
	s.sh(`cd app; echo two >restored; save; echo one >restored
		git update-index --assume-unchanged hidden
		for name in edited edited.bin hidden added untracked; do echo two >$name; done
		git add added; rm gone; chmod +x mode; ln -sf edited turned; touch touched*`)
	s.wantChanged(r, "HEAD^", "", "added edited edited.bin gone hidden mode turned")
	s.wantChanged(r, "HEAD^", "HEAD", "restored")
	if _, dirty := Head(t.Context(), r.Root); !dirty {
		t.Error("the edits are not seen")
	}
}

func TestChangedLooksIntoSubmodules(t *testing.T) {
	s := newSite(t)
	s.sh(`git init -q lib; cd lib; echo 1 >a; echo 1 >b; echo 1 >c; save
		git init -q ../app; cd ../app; git submodule -q add "file://$HOME/lib" lib; save
		cd ../lib; for n in 2 3 4; do echo $n >a; save; done
		cd ../app; git -C lib pull -q; save
		git clone -q --recurse-submodules --shallow-submodules . ../shallow
		git clone -q . ../without
		echo 2 >lib/b; touch lib/c`)
	r := s.open("app")
	s.wantChanged(r, "HEAD^", "HEAD", "lib/a")
	s.wantChanged(r, "HEAD^", "", "lib/a lib/b")
	s.wantChanged(s.open("shallow"), "HEAD^", "", "lib")
	s.wantChanged(s.open("without"), "HEAD", "", "")

	// Its files become the project's own, and git keeps its repository.
	s.sh(`cd app; git rm -q --cached lib; rm lib/.git; save`)
	s.wantChanged(r, "HEAD^", "", "lib/b")
}
