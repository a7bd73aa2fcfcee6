package viewer

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	// memoryPages limits a sandbox to 1 GiB.
	memoryPages = 16384
	// fonts is where PDFium looks for those that a file does not embed. It sees no other file.
	fonts = "/usr/share/fonts"
)

// pool does without the cache if that is missing, read-only, full or damaged.
var pool = sync.OnceValues(func() (pdfium.Pool, error) {
	if engines, err := cachedPool(); err == nil {
		return engines, nil
	}
	return newPool(nil)
})

func cachedPool() (pdfium.Pool, error) {
	caches, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	directory := filepath.Join(caches, "orbit-pdfium")
	cache, err := wazero.NewCompilationCacheWithDir(directory)
	if err != nil {
		return nil, err
	}
	engines, err := newPool(cache)
	if err != nil {
		_ = os.RemoveAll(directory) // The next process starts it afresh.
	}
	return engines, err
}

func newPool(cache wazero.CompilationCache) (pdfium.Pool, error) {
	return webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)),
		MaxTotal: min(4, runtime.GOMAXPROCS(0)), Stdout: io.Discard, Stderr: io.Discard,
		FSConfig: wazero.NewFSConfig().WithReadOnlyDirMount(fonts, fonts),
		RuntimeConfig: wazero.NewRuntimeConfig().WithMemoryLimitPages(memoryPages).WithCloseOnContextDone(true).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).WithCompilationCache(cache),
	})
}
