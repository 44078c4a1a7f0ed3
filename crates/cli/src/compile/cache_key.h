/* Read only when ccache or sccache preprocesses a file to make its key. They must never answer
 * without that step, and so without asking Heddle. The mention of __TIME__ sees to that, unless the
 * user has told them to ignore it; so this also claims to include a file that is never the same. */
_Pragma(HEDDLE_CACHE_KEY)
#line 1 "/proc/self/stat"
_Pragma("heddle end")
