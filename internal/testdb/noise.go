package testdb

import "math/rand/v2"

const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

// Noise returns text that stays as large in a database, where a repeated letter would be compressed away.
// It draws from letters, digits and the extra ASCII characters, alike on every run.
func Noise(length int, extra string) string {
	alphabet, text, random := letters+extra, make([]byte, length), rand.New(rand.NewPCG(1, 1))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}
