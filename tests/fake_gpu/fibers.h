/* A fiber for each thread of a block, and the scheduler that resumes them. */
#ifndef FAKE_GPU_FIBERS_H
#define FAKE_GPU_FIBERS_H

enum { MOST_THREADS = 1024 };

/* Between these, the calling thread is the scheduler. */
void begin_scheduling(void);
void end_scheduling(void);

/* Runs a fiber until it suspends itself. The first time it starts in `run`, which never returns. */
void resume_fiber(unsigned index, void (*run)(void));
void suspend_fiber(unsigned index);

#endif
