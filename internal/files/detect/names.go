package detect

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var extension = regexp.MustCompile(`(?i)([^/])(\.json\.gz|\.json|\.gz)$`)

// variantKeys names each file by the shortest end of its path that no other file shares.
func variantKeys(paths []string) ([]string, error) {
	steps := make([][]string, len(paths))
	for i, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		steps[i] = strings.Split(extension.ReplaceAllString(filepath.ToSlash(absolute), "$1"), "/")
	}
	keys := make([]string, len(paths))
	for i, own := range steps {
		depth := 1
		for j, other := range steps {
			if j == i {
				continue
			}
			if slices.Equal(own, other) {
				return nil, fmt.Errorf("%s and %s would be variants of the same name; give each file once, or rename one", paths[i], paths[j])
			}
			for ending(own, depth) == ending(other, depth) {
				depth++
			}
		}
		keys[i] = ending(own, depth)
	}
	return keys, nil
}

func ending(steps []string, depth int) string {
	return strings.Join(steps[max(0, len(steps)-depth):], "/")
}
