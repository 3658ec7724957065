//go:build !unix

package configedit

import "io/fs"

func keepOwner(string, fs.FileInfo) {}
