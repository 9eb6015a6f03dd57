module framefuse

go 1.19
