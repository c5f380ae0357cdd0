// From the OpenMP runtime that OpenBLAS uses, which need not be the compiler's own.
#pragma once

extern "C" {
int omp_get_max_threads();
void omp_set_num_threads(int);
int omp_get_num_places();
int omp_get_place_num_procs(int place);
void omp_get_place_proc_ids(int place, int* ids);
}
