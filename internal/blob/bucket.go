package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const exampleBucket = "s3://BUCKET/PREFIX?endpoint=https://HOST&region=REGION"

// bucket is a store in S3, or in anything that speaks it.
type bucket struct {
	client       *minio.Client
	name, prefix string
}

// openBucket takes the endpoint and the keys only from where the operator put them. It never asks
// an instance's metadata service, and has no default host.
func openBucket(location string) (*bucket, error) {
	parsed, err := url.Parse(location)
	if err != nil || parsed.Host == "" || parsed.User != nil {
		return nil, fmt.Errorf("the store must look like %s, with its keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", exampleBucket)
	}
	query := parsed.Query()
	for name := range query {
		if name != "endpoint" && name != "region" && name != "addressing" {
			return nil, fmt.Errorf("the store has the unknown parameter %q; there are endpoint, region and addressing", name)
		}
	}
	endpoint, err := url.Parse(cmp.Or(query.Get("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, fmt.Errorf("the store needs an endpoint: write it as %s, or set AWS_ENDPOINT_URL", exampleBucket)
	}
	lookup, known := map[string]minio.BucketLookupType{"": minio.BucketLookupAuto, "path": minio.BucketLookupPath, "host": minio.BucketLookupDNS}[query.Get("addressing")]
	if !known {
		return nil, errors.New(`the store's addressing must be "path" or "host"`)
	}
	id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	if id == "" || secret == "" {
		return nil, errors.New("an S3 store needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN")),
		Secure: endpoint.Scheme == "https", BucketLookup: lookup, MaxRetries: 3,
		Region: cmp.Or(query.Get("region"), os.Getenv("AWS_REGION"), "us-east-1"),
	})
	if err != nil {
		return nil, fmt.Errorf("the store's endpoint: %w", err)
	}
	return &bucket{client: client, name: parsed.Host, prefix: strings.Trim(path.Clean("/"+parsed.Path), "/")}, nil
}

func (b *bucket) String() string { return "s3://" + path.Join(b.name, b.prefix) }

func (b *bucket) key(name string) string { return path.Join(b.prefix, name) }

func (b *bucket) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return fmt.Errorf("%s/%s: %w", b, name, err)
}

func (b *bucket) Put(ctx context.Context, name string, content *io.SectionReader) error {
	if err := checkNames(name); err != nil {
		return err
	}
	// One plain request with an MD5 is what every store takes: some refuse chunks and newer checksums.
	_, err := b.client.PutObject(ctx, b.name, b.key(name), fromStart(content), content.Size(),
		minio.PutObjectOptions{DisableMultipart: true, DisableContentSha256: true, SendContentMd5: true})
	return b.explain(name, err)
}

func (b *bucket) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := checkNames(name); err != nil {
		return nil, err
	}
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.key(name), minio.GetObjectOptions{})
	return body, b.explain(name, err)
}

func (b *bucket) List(ctx context.Context, folder string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		prefix := b.key(folder) + "/"
		for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
			if object.Err != nil {
				yield("", b.explain(folder, object.Err))
				return
			}
			if !strings.HasSuffix(object.Key, "/") && !yield(folder+"/"+strings.TrimPrefix(object.Key, prefix), nil) {
				return
			}
		}
		// The library ends a cancelled listing as if it were complete.
		if ctx.Err() != nil {
			yield("", ctx.Err())
		}
	}
}

func (b *bucket) Move(ctx context.Context, from, to string) error {
	if err := checkNames(from, to); err != nil {
		return err
	}
	_, err := b.client.CopyObject(ctx, minio.CopyDestOptions{Bucket: b.name, Object: b.key(to)}, minio.CopySrcOptions{Bucket: b.name, Object: b.key(from)})
	if err != nil {
		return b.explain(from, err)
	}
	return b.Delete(ctx, from)
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	if err := checkNames(name); err != nil {
		return err
	}
	return b.explain(name, b.client.RemoveObject(ctx, b.name, b.key(name), minio.RemoveObjectOptions{}))
}
