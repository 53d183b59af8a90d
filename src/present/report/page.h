/* page.html with its style sheet and scripts, on either side of its data. The build defines them:
 * see cmake/EmbedPage.cmake. */
#pragma once

extern const unsigned char report_page_head[];
extern const unsigned char report_page_tail[];
