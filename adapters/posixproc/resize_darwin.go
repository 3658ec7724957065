package posixproc

import "os"

// resize does nothing, since macOS sizes its pipes by itself.
func resize(*os.File, int) {}
