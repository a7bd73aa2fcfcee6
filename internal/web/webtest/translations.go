package webtest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	phraseUse  = regexp.MustCompile(`(?:\{\{-? ?t |\(t |\.T\(|\bPhrase\()("(?:[^"\\]|\\.)*")`)
	formatVerb = regexp.MustCompile(`%(\[\d\])?[a-z]`)
)

// CheckTranslations checks that zh.json in the test's directory translates exactly the phrases
// written there: as t "..." in a template, or as T("...") or Phrase("...") in Go.
func CheckTranslations(t testing.TB) {
	t.Helper()
	var chinese map[string]string
	if err := json.Unmarshal(read(t, "zh.json"), &chinese); err != nil {
		t.Fatal(err)
	}
	used := map[string]bool{}
	for _, pattern := range []string{"*.go", "pages/*.html", "parts/*.html"} {
		files, _ := filepath.Glob(pattern) // The patterns are well formed.
		for _, file := range files {
			if strings.HasSuffix(file, "_test.go") {
				continue
			}
			for _, match := range phraseUse.FindAllSubmatch(read(t, file), -1) {
				phrase, _ := strconv.Unquote(string(match[1])) // It compiled as a string.
				if !used[phrase] && chinese[phrase] == "" {
					t.Errorf("%s: zh.json lacks %q", file, phrase)
				}
				used[phrase] = true
			}
		}
	}
	for phrase, translation := range chinese {
		singular, _, _ := strings.Cut(phrase, "|")
		if !used[phrase] {
			t.Errorf("zh.json has %q, which nothing uses", phrase)
		} else if len(formatVerb.FindAllString(singular, -1)) != len(formatVerb.FindAllString(translation, -1)) {
			t.Errorf("%q and %q take different arguments", phrase, translation)
		}
	}
}

func read(t testing.TB, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
