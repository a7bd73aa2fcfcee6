package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"path"
	"strings"
)

// Phrase is English text of the site's own, and the key of its translation in zh.json. It is a
// format for fmt.Sprintf. "%d task|%d tasks" chooses by whether the first argument is 1.
type Phrase string

// Language is English or Simplified Chinese.
type Language struct {
	// Tag is "en" or "zh-Hans".
	Tag     string
	phrases map[Phrase]string
	pages   map[string]*template.Template
}

// T translates and formats a phrase. Templates call it as t.
func (l *Language) T(phrase Phrase, args ...any) string {
	format := cmp.Or(l.phrases[phrase], string(phrase))
	if len(args) == 0 {
		return format
	}
	if one, many, counted := strings.Cut(format, "|"); counted {
		if format = many; fmt.Sprint(args[0]) == "1" {
			format = one
		}
	}
	return fmt.Sprintf(format, args...)
}

// loadLanguages parses every page once for each language. Later sources override earlier ones.
func loadLanguages(funcs func(*Language) template.FuncMap, static staticURLs, sources ...fs.FS) []*Language {
	english, chinese := &Language{Tag: "en"}, &Language{Tag: "zh-Hans"}
	for _, source := range sources {
		if err := json.Unmarshal(must(fs.ReadFile(source, "zh.json")), &chinese.phrases); err != nil {
			panic(fmt.Errorf("zh.json: %w", err))
		}
	}
	languages := []*Language{english, chinese}
	for _, l := range languages {
		parts := template.New("").Funcs(l.formats()).Funcs(template.FuncMap{"t": l.T, "static": static.find})
		if funcs != nil {
			parts.Funcs(funcs(l))
		}
		for _, source := range sources {
			must(parts.ParseFS(source, "parts/*.html"))
		}
		l.pages = map[string]*template.Template{}
		for _, source := range sources {
			for _, file := range must(fs.Glob(source, "pages/*.html")) {
				l.pages[strings.TrimSuffix(path.Base(file), ".html")] = must(must(parts.Clone()).ParseFS(source, file))
			}
		}
	}
	return languages
}

// must is for embedded files, whose faults are the program's own.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
