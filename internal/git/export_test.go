package git

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// export copies a commit to the site's folder "base", and describes the copy:
// each file with its text, "pointer" or "gap". It gives the gaps' reasons too.
func (s site) export(r *Repo, commit string) (files, reasons string) {
	s.Helper()
	dir := filepath.Join(s.dir, "base")
	var err error
	s.leavesAlone(r, func() { err = r.Export(s.Context(), commit, dir, filepath.Join(s.dir, "state")) })
	if incomplete, ok := errors.AsType[*Incomplete](err); ok {
		for _, gap := range incomplete.Gaps {
			reasons += strings.TrimPrefix(gap.Path, r.Root+"/") + ": " + gap.Reason + "\n"
		}
	} else if err != nil {
		s.Fatal(err)
	}
	found := s.files(dir, func(path string, _ fs.FileInfo) string {
		text, _ := os.ReadFile(path)
		if _, isPointer := parsePointer(string(text)); isPointer {
			return "pointer"
		} else if strings.HasPrefix(string(text), "#error") {
			return "gap"
		}
		return strings.TrimSpace(string(text))
	})
	var list []string
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if !strings.HasPrefix(filepath.Base(name), ".git") {
			list = append(list, name+"="+found[name])
		}
	}
	return strings.Join(list, " "), reasons
}

// wantExport checks a new export of HEAD^. Each of reasons is a part of the gaps' reasons.
func (s site) wantExport(name, want string, reasons ...string) {
	s.Helper()
	s.sh("rm -rf base state")
	files, said := s.export(s.open(name), "HEAD^")
	if files != want || (said == "") != (reasons == nil) {
		s.Errorf("the base of %s:\n%s\n%swant\n%s", name, files, said, want)
	}
	for _, reason := range reasons {
		if !strings.Contains(said, reason) {
			s.Errorf("the gaps lack %q:\n%s", reason, said)
		}
	}
}

// checkout is a shell function that runs the commands of actions/checkout with a
// fetch-depth of 2. It takes a folder, an option of fetch, and a command to run before the checkout.
const checkout = `checkout() (
	git init -q "$1"; cd "$1"; git remote add origin "file://$HOME/remote/app"
	git fetch -q --no-tags --no-recurse-submodules --depth=2 $2 origin +main:refs/remotes/pull/1/merge
	eval "$3"
	git checkout -q --force refs/remotes/pull/1/merge
	git submodule -q update --init --force --depth=2 --recursive
)
`

// withoutRemote runs do while no remote can be reached.
func (s site) withoutRemote(do func()) {
	s.sh("mv remote away")
	do()
	s.sh("mv away remote")
}

func TestTheBaseHasItsOwnCommitOfEachSubmodule(t *testing.T) {
	s := newSite(t)
	s.sh(checkout + `mkdir remote; cd remote
		for name in inner lib old app; do git init -q $name; (cd $name; echo 1 >$name.c; save); done
		cd lib; git submodule -q add ../inner; save
		cd ../app; git submodule -q add ../lib; git submodule -q add ../old; save
		for n in 2 3 4; do
			cd ../inner; echo $n >inner.c; save
			cd ../lib; echo $n >lib.c; git -C inner pull -q; save
		done
		cd ../app; git -C lib pull -q; git rm -q old; save
		cd; checkout work; git clone -q remote/app bare`)
	const whole = "app.c=1 lib/inner/inner.c=1 lib/lib.c=1 old/old.c=1"
	s.withoutRemote(func() {
		s.wantExport("work", "app.c=1", "of the submodule lib, which is not here", "`git -C lib fetch origin ", "old: ")
		s.wantExport("bare", "app.c=1")
	})
	r := s.open("work")
	if files, _ := s.export(r, "HEAD^"); files != whole {
		t.Errorf("with the remote back: %s", files)
	}
	s.wantChanged(r, "HEAD^", "", ".gitmodules lib/inner/inner.c lib/lib.c old/old.c")
	if err := s.open("work").Fetch(t.Context(), "HEAD^"); err != nil {
		t.Fatal(err)
	}
	s.withoutRemote(func() { s.wantExport("work", whole) })
}

func TestASubmoduleThatBecameAFolderIsNotLeftEmpty(t *testing.T) {
	s := newSite(t)
	s.sh(checkout + `mkdir remote; cd remote; git init -q lib; git init -q app
		cd lib; echo 1 >lib.c; save
		cd ../app; git submodule -q add ../lib; save
		git rm -q lib; mkdir lib; echo 2 >lib/lib.c; save
		cd; checkout work`)
	s.wantExport("work", "lib/lib.c=1")
	s.withoutRemote(func() { s.wantExport("work", "", "of the submodule lib", "run `optbench fetch ") })

	// The other way about, with the submodule not checked out.
	s.sh(`cd remote/app; git rm -qr lib; git submodule -q add --name again ../lib; save; git clone -q . ../../bare`)
	s.wantExport("bare", "", "it is a submodule that is not checked out")
}

func TestTheBaseHasContentsOfLFSWhereTheWorkingTreeHas(t *testing.T) {
	s := newSite(t)
	s.sh(checkout + `git init -q remote/app; cd remote/app
		echo '*.bin filter=lfs' >.gitattributes
		for name in same.bin edited.bin gone.bin joins.dat leaves.bin; do echo "1${name%.*}" >$name; done; save
		printf 'joins.dat filter=lfs\nleaves.bin -filter\n' >>.gitattributes
		rm gone.bin; for name in edited.bin joins.dat leaves.bin; do echo 2 >$name; done; save
		cd; checkout contents '' 'git lfs fetch origin refs/remotes/pull/1/merge'
		export GIT_LFS_SKIP_SMUDGE=1; checkout pointers
		checkout some; git -C some lfs pull --include=edited.bin`)
	const whole = "edited.bin=1edited gone.bin=1gone joins.dat=1joins leaves.bin=1leaves same.bin=1same"
	s.wantExport("contents", whole)
	const onlyPointer = "the contents of joins.dat, but the working tree has only its pointer"
	const rest = " joins.dat=gap leaves.bin=1leaves same.bin=pointer"
	s.wantExport("some", "edited.bin=1edited gone.bin=1gone"+rest, onlyPointer)
	s.wantExport("pointers", "edited.bin=pointer gone.bin=pointer"+rest, onlyPointer)
	s.withoutRemote(func() {
		s.sh("rm -r contents/.git/lfs")
		s.wantExport("contents", "edited.bin=gap gone.bin=gap joins.dat=1joins leaves.bin=gap same.bin=1same",
			"its version of edited.bin in Git LFS, which is not here", "`git lfs fetch origin ")
	})
	if err := s.open("contents").Fetch(t.Context(), "HEAD^"); err != nil {
		t.Fatal(err)
	}
	s.withoutRemote(func() { s.wantExport("contents", whole) })
}

func TestContentsThatAnExtensionOfLFSRewroteAreNotPassedOff(t *testing.T) {
	s := newSite(t)
	s.sh(`git init -q app; cd app; echo '*.bin filter=lfs' >.gitattributes
		for setting in 'clean rev' 'smudge rev' 'priority 0'; do git config lfs.extension.mirror.$setting; done
		echo old >data.bin; save; echo new >data.bin; save`)
	s.wantExport("app", "data.bin=gap", "an extension of Git LFS")
}

func TestTheBaseIsAsSparseAsTheWorkingTree(t *testing.T) {
	s := newSite(t)
	s.sh(checkout + `git init -q remote/app; cd remote/app; mkdir -p src/deep docs/old data
		for name in top src/same src/edited src/deep/gone docs/edited docs/old/gone data/moved data/both; do
			echo "1${name#*/}" >$name
		done
		echo 1docs >docs/edited; save
		git mv data src/data; rm -r src/deep docs/old
		for name in src/edited docs/edited src/data/both; do echo 2 >$name; done; save
		cd; checkout cone --filter=blob:none 'git sparse-checkout set src'
		checkout treeless --filter=tree:0 'git sparse-checkout set --sparse-index src'
		checkout patterns --filter=blob:none \
			'git config core.sparseCheckout true; printf "/src/*\n!/src/data\n" >>.git/info/sparse-checkout'`)
	const cone = "data/both=1both data/moved=1moved src/deep/gone=1deep/gone src/edited=1edited src/same=1same top=1top"
	s.wantExport("cone", cone)
	s.wantExport("treeless", cone)
	s.wantExport("patterns", "src/deep/gone=1deep/gone src/edited=1edited src/same=1same")
	s.wantChanged(s.open("treeless"), s.sh("git -C treeless rev-parse HEAD^"), "",
		"data/both data/moved docs/edited docs/old/gone src/data/both src/data/moved src/deep/gone src/edited")
	s.withoutRemote(func() {
		s.wantExport("patterns", "src/deep/gone=gap src/edited=gap src/same=1same",
			"its version of src/edited in this partial clone, which is not here")
	})
	// The remedy that the reason gives, and the one for all gaps at once.
	s.sh("cd patterns; git fetch -q origin $(git rev-parse HEAD^:src/edited)")
	if err := s.open("cone").Fetch(t.Context(), "HEAD^"); err != nil {
		t.Fatal(err)
	}
	s.withoutRemote(func() {
		s.wantExport("patterns", "src/deep/gone=gap src/edited=1edited src/same=1same", "src/deep/gone")
		s.wantExport("cone", cone)
	})
}

func TestASecondExportTouchesOnlyWhatDiffers(t *testing.T) {
	s := newSite(t)
	s.sh(`git init -q app; cd app; echo '*.bin filter=lfs' >.gitattributes; mkdir folder
		for name in same same.bin edited edited.bin folder/file turns; do echo 1 >$name; done; save
		rm -r folder turns; mkdir turns lent
		for name in edited edited.bin turns/file lent/new.bin; do echo 2 >$name; done; save`)
	r := s.open("app")
	s.export(r, "HEAD^")
	before := s.sh(`ln -s ../app/lent base/lent; echo built >base/product; stat -c '%i %y' base/same*`)
	files, _ := s.export(r, "HEAD")
	if want := "edited=2 edited.bin=2 lent/new.bin=2 product=built same=1 same.bin=1 turns/file=2"; files != want {
		t.Errorf("%s\nwant\n%s", files, want)
	}
	if after := s.sh(`test ! -e base/folder; stat -c '%i %y' base/same*`); after != before {
		t.Errorf("equal files were written again:\n%s\n%s", before, after)
	}
}

func TestARelativeAddressStartsFromTheParents(t *testing.T) {
	for base, want := range map[string]string{
		"https://host.invalid/team/app.git/": "https://host.invalid/team/lib.git",
		"git@host.invalid:team/app.git":      "git@host.invalid:team/lib.git",
		"git@host.invalid:app.git":           "git@host.invalid:lib.git",
	} {
		m := module{url: base, gitDir: t.TempDir()}
		if got := m.resolveURL(t.Context(), "./../lib.git"); got != want {
			t.Errorf("from %s: %s, want %s", base, got, want)
		}
	}
}
