package web

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"path"
)

// staticURLs maps a file's name to a URL that changes with its content, so browsers may keep it.
type staticURLs map[string]string

func (urls staticURLs) find(name string) (string, error) {
	if urls[name] == "" {
		return "", fmt.Errorf("there is no file static/%s", name)
	}
	return urls[name], nil
}

func serveStatic(mux *http.ServeMux, sources ...fs.FS) staticURLs {
	urls := staticURLs{}
	for _, source := range sources {
		for _, file := range must(fs.Glob(source, "static/*")) {
			sum := sha256.Sum256(must(fs.ReadFile(source, file)))
			version := fmt.Sprintf("%x", sum[:6])
			urls[path.Base(file)] = "/" + file + "?" + version
			mux.HandleFunc("GET /"+file, func(w http.ResponseWriter, r *http.Request) {
				// During an upgrade the page may have come from a node with another version.
				if r.URL.RawQuery == version {
					w.Header().Set("Cache-Control", "max-age=31536000, immutable")
				}
				w.Header().Set("X-Content-Type-Options", "nosniff")
				http.ServeFileFS(w, r, source, file)
			})
		}
	}
	return urls
}
