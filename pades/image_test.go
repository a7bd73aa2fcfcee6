package pades_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"slices"
	"testing"

	"github.com/orbit-tasks/orbit/pades"
)

func jpegOf(picture image.Image, orientation byte) []byte {
	var encoded bytes.Buffer
	if err := jpeg.Encode(&encoded, picture, &jpeg.Options{Quality: 100}); err != nil {
		panic(err)
	}
	exif := "\xFF\xE1\x00\x22Exif\x00\x00MM\x00\x2A\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(orientation) + "\x00\x00\x00\x00\x00\x00"
	return slices.Concat(encoded.Bytes()[:2], []byte(exif), encoded.Bytes()[2:])
}

func withImage(img *pades.Image) *pades.Identity {
	identity := *flagged()
	identity.Image = img
	return &identity
}

func TestImagesComeOutUpright(t *testing.T) {
	t.Parallel()
	flag := flagPicture()
	sideways, deep, huge := image.NewNRGBA(image.Rect(0, 0, 64, 128)), image.NewNRGBA64(flag.Rect), image.NewNRGBA(image.Rect(0, 0, 2048, 1024))
	indexed := image.NewPaletted(flag.Rect, color.Palette{color.Transparent, magenta, cyan})
	for y := range 64 {
		for x := range 128 {
			sideways.Set(y, 127-x, flag.At(x, y))
			deep.Set(x, y, flag.At(x, y))
			indexed.Set(x, y, flag.At(x, y))
			draw.Draw(huge, image.Rect(16*x, 16*y, 16*x+16, 16*y+16), image.NewUniform(flag.At(x, y)), image.Point{}, draw.Src)
		}
	}
	for name, img := range map[string]*pades.Image{
		"JPEG": must(pades.ParseImage(jpegOf(flag, 1))), "photo": must(pades.ParseImage(jpegOf(sideways, 6))),
		"16 bits": imageOf(deep), "palette": imageOf(indexed), "scaled down": imageOf(huge),
	} {
		t.Run(name, func(t *testing.T) {
			render(t, seal(t, build(onePage("", "", nil)), withImage(img), placed(at(1, 100, 150, 40))), "", 1).wantFlag(t, 100, 150, 40)
		})
	}
}

func TestThePageShowsThroughASeal(t *testing.T) {
	doc := build(onePage("", "", objects{4: stream("0 1 0 rg 283 400 14 14 re f")}))
	want := render(t, doc, "", 1).extent(color.NRGBA{G: 255, A: 255})
	for _, paper := range []color.Color{color.Transparent, color.White} {
		frame := flagPicture()
		draw.Draw(frame, frame.Rect.Inset(4), image.NewUniform(paper), image.Point{}, draw.Src)
		drawn := render(t, seal(t, doc, withImage(imageOf(frame)), placed(at(1, 102, 153, 60))), "", 1)
		if got := drawn.extent(color.NRGBA{G: 255, A: 255}); got != want || drawn.extent(magenta) == (box{}) {
			t.Errorf("the square under the seal is at %v, want %v", got, want)
		}
	}
}

func TestUnusableImagesAreRefused(t *testing.T) {
	demo, white := pades.DemoImage().Bytes(), image.NewGray(image.Rect(0, 0, 8, 8))
	draw.Draw(white, white.Rect, image.White, image.Point{}, draw.Src)
	for _, data := range [][]byte{nil, []byte("GIF89a"), demo[:len(demo)/2], jpegOf(white, 1)} {
		_, err := pades.ParseImage(data)
		wantRefusal(t, err, pades.InvalidImage)
	}
}

func FuzzParseImage(f *testing.F) {
	f.Add(jpegOf(flagPicture().SubImage(image.Rect(0, 0, 16, 8)), 6))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := pades.ParseImage(data); err != nil {
			wantRefusal(t, err, pades.InvalidImage)
		}
	})
}
