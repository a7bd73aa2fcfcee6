package sealing

import (
	"context"
	"encoding/hex"
	"sync"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

// cachedImages bounds the parsed images that a node keeps.
const cachedImages = 64

// imageCache holds images by their names in the store, which are digests.
type imageCache struct {
	mu     sync.Mutex
	images map[string]*pades.Image
}

func (c *imageCache) get(name string) *pades.Image {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.images[name]
}

func (c *imageCache) add(name string, image *pades.Image) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.images == nil || len(c.images) >= cachedImages {
		c.images = map[string]*pades.Image{}
	}
	c.images[name] = image
}

// putImage stores an image, and returns its digest.
func (p *space) putImage(ctx context.Context, data []byte) (string, error) {
	if len(data) > seal.MaxImageBytes {
		return "", orbit.CodeTooLarge.Errorf("image is %d bytes; the limit is %d MiB", len(data), seal.MaxImageBytes>>20)
	}
	if _, err := pades.ParseImage(data); err != nil {
		return "", err
	}
	if err := p.confirmStore(ctx); err != nil {
		return "", err
	}
	sum := hex.EncodeToString(digest(data))
	return sum, p.store.Put(ctx, p.imageName(sum), section(data))
}

func (p *space) readImage(ctx context.Context, sum string) ([]byte, error) {
	data, err := p.readObject(ctx, p.imageName(sum))
	if err == nil && hex.EncodeToString(digest(data)) != sum {
		return nil, damaged(p.imageName(sum))
	}
	return data, err
}

func (p *space) image(ctx context.Context, sum string) (*pades.Image, error) {
	if image := p.node.images.get(p.imageName(sum)); image != nil {
		return image, nil
	}
	data, err := p.readImage(ctx, sum)
	if err != nil {
		return nil, err
	}
	image, err := pades.ParseImage(data)
	if err == nil {
		p.node.images.add(p.imageName(sum), image)
	}
	return image, err
}
