package pades

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"image"
	"image/color"
	"image/png"
	"math"
	"sync"
	"time"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"
)

// NewDemoIdentity makes a key with a self-signed certificate, and the image DemoImage.
func NewDemoIdentity() (*Identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "demo", Organization: []string{"DEMO, not for real contracts"}},
		NotBefore: time.Now().Add(-24 * time.Hour), NotAfter: time.Now().AddDate(10, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageContentCommitment,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &Identity{Signer: key, Chain: []*x509.Certificate{certificate}, Image: DemoImage()}, err
}

// DemoImage is a round red seal that says DEMO.
func DemoImage() *Image { return demoImage() }

var (
	demoImage  = sync.OnceValue(func() *Image { return roundSeal("DEMO", 92, color.NRGBA{R: 214, G: 24, B: 32}) })
	plainImage = sync.OnceValue(func() *Image { return roundSeal("SIGNED", 72, color.NRGBA{R: 24, G: 64, B: 160}) })
)

// roundSeal draws a ring with a star above a word.
func roundSeal(word string, fontSize float64, ink color.NRGBA) *Image {
	const side, centre = 400, 200
	coverage, shapes := image.NewAlpha(image.Rect(0, 0, side, side)), vector.NewRasterizer(side, side)
	// outline visits corners at alternating radii. Going round the other way cuts a hole.
	outline := func(y float64, corners int, direction float64, radii ...float64) {
		for i := range corners {
			sin, cos := math.Sincos(direction * 2 * math.Pi * float64(i) / float64(corners))
			radius, to := radii[i%len(radii)], shapes.LineTo
			if i == 0 {
				to = shapes.MoveTo
			}
			to(float32(centre+radius*sin), float32(y-radius*cos))
		}
		shapes.ClosePath()
	}
	outline(centre, 180, 1, 198)
	outline(centre, 180, -1, 184)
	outline(125, 10, 1, 68, 26)
	shapes.Draw(coverage, coverage.Rect, image.Opaque, image.Point{})

	// The font is compiled in, and the picture is made here, so none of these calls can fail.
	typeface, _ := opentype.Parse(gobold.TTF)
	face, _ := opentype.NewFace(typeface, &opentype.FaceOptions{Size: fontSize, DPI: 72})
	pen := font.Drawer{Dst: coverage, Src: image.Opaque, Face: face}
	pen.Dot = fixed.Point26_6{X: fixed.I(centre) - pen.MeasureString(word)/2, Y: fixed.I(280)}
	pen.DrawString(word)
	picture := image.NewNRGBA(coverage.Rect)
	for i, alpha := range coverage.Pix {
		copy(picture.Pix[4*i:], []byte{ink.R, ink.G, ink.B, uint8(int(alpha) * 9 / 10)})
	}
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, picture)
	img := encodeImage(picture)
	img.source = encoded.Bytes()
	return img
}
