// Package blobtest gives tests an S3 bucket on a disposable SeaweedFS server.
package blobtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

const accessKey, secretKey = "test-access", "test-secret"

// Bucket starts a server on loopback, puts its keys in the environment, and returns the location
// of an empty store in it.
func Bucket(t *testing.T) string {
	t.Helper()
	if _, err := exec.LookPath("weed"); err != nil {
		testdb.Skip(t, "SeaweedFS (weed) is not on PATH")
	}
	t.Setenv("AWS_ACCESS_KEY_ID", accessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	dir := t.TempDir()
	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=" + filepath.Join(dir, "filer"),
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-s3.localSocket=" + filepath.Join(dir, "s3"),
	}
	var endpoint string
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		port, err := testdb.FreePort()
		if err != nil {
			t.Fatal(err)
		}
		args, endpoint = append(args, fmt.Sprintf("-%s=%d", flag, port)), fmt.Sprintf("127.0.0.1:%d", port)
		if part, isGRPC := strings.CutSuffix(flag, ".port.grpc"); isGRPC {
			// No flag moves these sockets, and a killed server leaves them.
			t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, port)) })
		}
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), "weed", args...)
	server.Dir, server.Stdout, server.Stderr = dir, log, log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = server.Wait(), log.Close() })
	if err := awaitBucket(t, endpoint); err != nil {
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("SeaweedFS did not start: %v\n%s", err, output)
	}
	return "s3://contracts/sealed?endpoint=http://" + endpoint
}

func awaitBucket(t *testing.T, endpoint string) error {
	client, err := minio.New(endpoint, &minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: "us-east-1", MaxRetries: 1})
	if err != nil {
		return err
	}
	for start := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		// A bucket can be made before any volume takes data, so only a write shows that all is up.
		_ = client.MakeBucket(t.Context(), "contracts", minio.MakeBucketOptions{})
		_, err := client.PutObject(t.Context(), "contracts", "probe", strings.NewReader("x"), 1, minio.PutObjectOptions{})
		if err == nil || time.Since(start) > 2*time.Minute {
			return err
		}
	}
}
