from scrapy.http import Response


def response_of(body, case):
    return Response(case["url"], body=body, headers={"Content-Type": case["content_type"]})
