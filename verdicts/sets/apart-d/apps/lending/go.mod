module lending

go 1.25
