package eligibility

import (
	"sort"
	"strings"
	"unsafe"

	"golang.org/x/mod/semver"
)

const maxVersionBytes = 128

// versionBuffer is stack space for adding the "v" without which x/mod/semver
// calls all versions invalid, and so equal. Concatenation would allocate.
type versionBuffer [1 + maxVersionBytes]byte

// read returns s in the form x/mod/semver takes. The result points into b, so
// b must not be used again while the result is.
func (b *versionBuffer) read(s scalar) (version string, ok bool) {
	text := strings.TrimPrefix(s.text, "v")
	if s.kind != kindText || len(text) > maxVersionBytes {
		return "", false
	}
	b[0] = 'v'
	version = unsafe.String(&b[0], 1+copy(b[1:], text))
	return version, semver.IsValid(version)
}

func (r relation) betweenVersions(a, b scalar) truth {
	var bufferA, bufferB versionBuffer
	versionA, okA := bufferA.read(a)
	versionB, okB := bufferB.read(b)
	if !okA || !okB {
		return unknown
	}
	return r.admits(semver.Compare(versionA, versionB))
}

// versionSet is a list of versions, in semver order.
type versionSet []string

func (s versionSet) includes(x scalar) truth {
	var buffer versionBuffer
	version, ok := buffer.read(x)
	if !ok {
		return unknown
	}
	_, found := sort.Find(len(s), func(i int) int { return semver.Compare(version, s[i]) })
	return truthOf(found)
}
