package workerpool

import (
	"hash/maphash"
	"os"
)

// fileWatch knows the files that a pool was loaded from. It is fixed once Start returns.
type fileWatch struct {
	roots []root
	// others are outside the roots' Python files: requirements, models, modules.
	others []string
	// loaded is the fingerprint of them all as the pool read them.
	loaded uint64
}

func newFileWatch(roots []root) *fileWatch {
	return &fileWatch{roots: roots, loaded: Fingerprint(pythonFiles(roots)...)}
}

func (w *fileWatch) add(paths ...string) {
	w.others = append(w.others, paths...)
	w.loaded += Fingerprint(paths...)
}

// Files gives the fingerprint of the pool's code, requirements and models, as they were loaded and
// as they are now. Bytecode is no part of it.
func (p *Pool) Files() (loaded, now uint64) {
	return p.files.loaded, Fingerprint(pythonFiles(p.files.roots)...) + Fingerprint(p.files.others...)
}

var fingerprintSeed = maphash.MakeSeed()

// Fingerprint changes when one of the files does. It is a sum over them, so fingerprints add up.
func Fingerprint(paths ...string) uint64 {
	type state struct {
		path           string
		size, modified int64
	}
	var sum uint64
	for _, path := range paths {
		s := state{path: path, size: -1}
		if info, err := os.Stat(path); err == nil {
			s.size, s.modified = info.Size(), info.ModTime().UnixNano()
		}
		sum += maphash.Comparable(fingerprintSeed, s)
	}
	return sum
}
