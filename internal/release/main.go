// Command release builds the archives of a release, and their checksums. In the repository's root:
//
//	go run ./internal/release v1.2.3
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const module = "github.com/orbit-tasks/orbit"

var (
	programs       = []string{module + "/cmd/orbit", module + "/cmd/orbit-seal"}
	versionPattern = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)
	licencePattern = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)
)

func main() {
	out := pflag.String("out", "dist", "the directory for the archives")
	targets := pflag.StringSlice("targets", []string{
		"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64",
	}, "the systems to build for")
	pflag.Parse()
	if err := release(context.Background(), pflag.Args(), *targets, *out); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(ctx context.Context, args, targets []string, out string) error {
	if len(args) != 1 || !versionPattern.MatchString(args[0]) {
		return errors.New("give the version, like: go run ./internal/release v1.2.3")
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var checksums []byte
	for _, target := range targets {
		b := build{version: args[0]}
		b.system, b.processor, _ = strings.Cut(target, "/")
		name, archive, err := b.archive(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), checksums, 0o644)
}

// build is a release for one target.
type build struct{ version, system, processor string }

func (b build) archive(ctx context.Context) (name string, data []byte, err error) {
	stage, err := os.MkdirTemp("", "orbit-release-*")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(stage) }()
	name = fmt.Sprintf("orbit_%s_%s_%s", b.version, b.system, b.processor)
	if err := b.fill(ctx, filepath.Join(stage, name)); err != nil {
		return "", nil, err
	}
	if b.system == "windows" {
		data, err = zipped(os.DirFS(stage))
		return name + ".zip", data, err
	}
	data, err = tarred(os.DirFS(stage))
	return name + ".tar.gz", data, err
}

func (b build) fill(ctx context.Context, directory string) error {
	flags := "-ldflags=-s -w -X " + module + "/internal/cli.version=" + b.version
	if _, err := b.goTool(ctx, "build", "-trimpath", flags, "-o", directory+string(filepath.Separator)); err != nil {
		return err
	}
	for _, name := range []string{"LICENSE", "README.md"} {
		text, err := os.ReadFile(name)
		if err != nil {
			return fmt.Errorf("%w; run this in the repository's root", err)
		}
		if err := os.WriteFile(filepath.Join(directory, name), text, 0o644); err != nil {
			return err
		}
	}
	notices, err := b.notices(ctx)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(directory, "THIRD-PARTY-LICENSES.txt"), notices, 0o644)
}

// notices gathers the licences of the modules that the programs are linked with.
func (b build) notices(ctx context.Context) (text []byte, err error) {
	listing, err := b.goTool(ctx, "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}")
	if err != nil {
		return nil, err
	}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(listing))) {
		path, directory, _ := strings.Cut(strings.TrimSpace(line), " ")
		files, err := os.ReadDir(directory)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if file.IsDir() || !licencePattern.MatchString(file.Name()) {
				continue
			}
			licence, err := os.ReadFile(filepath.Join(directory, file.Name()))
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "==== %s: %s\n\n%s\n\n", path, file.Name(), licence)
		}
	}
	return text, nil
}

// goTool runs a go command on the programs, for the build's target.
func (b build) goTool(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "go", append(args, programs...)...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+b.system, "GOARCH="+b.processor)
	command.Stderr = os.Stderr
	output, err := command.Output()
	return string(output), err
}
