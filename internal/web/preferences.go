package web

import (
	"net/http"
	"strings"
	"time"
)

const preferenceLife = 365 * 24 * time.Hour

func savePreferences[U any](v *Visit[U]) error {
	for _, name := range []string{"lang", "theme"} {
		if value := v.PostForm.Get(name); value != "" {
			setCookie(v.Writer, v.Request, "orbit-"+name, value, preferenceLife)
		}
	}
	return v.Redirect(v.PostForm.Get("next"), "")
}

// chooseLanguage takes the visitor's choice, or else the first of the browser's languages that the site has.
func chooseLanguage(r *http.Request, languages []*Language) *Language {
	for wanted := range strings.SplitSeq(cookieValue(r, "orbit-lang")+","+r.Header.Get("Accept-Language"), ",") {
		for _, language := range languages {
			if strings.HasPrefix(strings.TrimSpace(wanted), language.Tag[:2]) {
				return language
			}
		}
	}
	return languages[0]
}

func chooseTheme(r *http.Request) string {
	if theme := cookieValue(r, "orbit-theme"); theme == "light" || theme == "dark" {
		return theme
	}
	return "auto"
}
