function B = window(A, aggregate, varargin)
%RIDGE.WINDOW Median, minimum or other aggregate under a sliding window.
%   B = ridge.window(A, AGGREGATE, 'Size', N) gives each element of every plane of A the aggregate
%   of the window around it, which starts floor(N / 2) before it. AGGREGATE is one of:
%     'min', 'max', 'median', 'percentile', 'open', 'close'
%         B has the class of A. A median of an even count is the upper of the middle two.
%     'sum', 'mean', 'var', 'std'
%         B is single if A is, and otherwise double. The variance divides by the count.
%
%   B = ridge.window(A, AGGREGATE, NAME, VALUE, ...) takes these options:
%     'Size'        The window's length, or one for each dimension; three or four take as many.
%     'Footprint'   Instead of that, a mask whose non-zero elements are the window.
%     'Percentile'  From 0 to 100, for that aggregate.
%     'OmitNaN'     true leaves NaN out. By default a NaN in the window gives NaN.
%     'Dimensions'  Up to four to slide along. Default: the rows and the columns.
%     'ChannelAxis', 'DataFormat'    Where those lie, as for RIDGE.IMFILTER.
%     'Border'      'symmetric' (the default), 'mirror', 'replicate', 'circular' or 'zero'.
%     'Fill'        The value beyond the edges.
%
%   Example:
%     clean = ridge.window(uint8(magic(8)), 'median', 'Size', 3);
%
%   See also RIDGE.IMFILTER, RIDGE.GAUSSIAN.
if nargin < 2
    error('ridge:argument', 'the usage is ridge.window(A, AGGREGATE, NAME, VALUE, ...)');
end
A = ridge.internal.as_array('A', A, Inf);
statistics = {'sum', 'mean', 'var', 'std'};
options = ridge.internal.read_sliding(varargin, {'Size', 'Footprint', 'Percentile', 'OmitNaN'});
options.Aggregate = ridge.internal.match_word('the aggregate', aggregate, ...
    [{'min', 'max', 'median', 'percentile', 'open', 'close'}, statistics]);
if isempty(options.Size) == isempty(options.Footprint)
    error('ridge:argument', 'give either Size or Footprint');
elseif strcmp(options.Aggregate, 'percentile') == isempty(options.Percentile)
    error('ridge:argument', 'the aggregate percentile goes with Percentile, and no other does');
end
count = max(numel(options.Size), ndims(options.Footprint));
options.Dimensions = ridge.internal.sliding_dimensions(A, count, options);
options.Size = ridge.internal.per_dimension(options.Size, options);
if any(strcmp(options.Aggregate, statistics))
    options.Type = ridge.internal.float_class(A);
    B = ridge.internal.ridgeline('window', options, ridge.internal.widen_image('A', A));
else
    options.Type = strrep(class(A), 'logical', 'uint8');
    B = feval(class(A), ridge.internal.ridgeline('window', options, A));
end
end
